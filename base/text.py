"""Values as text. Light enough for `status` to import."""

import re
from datetime import UTC, datetime


def iso_time(utc_s: float, timespec: str = "milliseconds") -> str:
    return datetime.fromtimestamp(round(utc_s, 3), UTC).isoformat(timespec=timespec).replace("+00:00", "Z")


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot drive a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def without_figures(cause: str) -> str:
    """For comparing causes: those that differ only in their figures are one."""
    return re.sub(r"[^A-Za-z]", "", cause[:300])
