"""Values as text. Light enough for `status` to import."""

from datetime import UTC, datetime


def iso_time(utc_s: float, timespec: str = "milliseconds") -> str:
    return datetime.fromtimestamp(round(utc_s, 3), UTC).isoformat(timespec=timespec).replace("+00:00", "Z")


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot drive a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)
