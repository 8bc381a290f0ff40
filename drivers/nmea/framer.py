"""Finding sentences and UBX frames in bytes that may also hold other binary messages and line noise."""

import re

from skyseam.drivers.nmea import ubx

MAX_SENTENCE_BYTES = 256  # the standard allows 82, which high-precision receivers exceed
_BODY = rf"\$[A-Z][A-Z0-9]{{3}}[ -#%-)+-~]{{0,{MAX_SENTENCE_BYTES - 8}}}"
_SENTENCE = re.compile(_BODY + r"(?:\*[0-9A-Fa-f]{2}|[\r\n])?")
_UNFINISHED = re.compile(rf"\$[A-Z0-9]{{0,3}}|{_BODY}(?:\*[0-9A-Fa-f]?)?")
_CHECKED = re.compile(r"\$[A-Z]{5},[ -~]*\*[0-9A-F]{2}")


class Framer:
    """Gives the same sentences however the bytes are split, and holds at most one sentence's worth."""

    def __init__(self) -> None:
        self.pending = ""

    def feed(self, data: bytes) -> list[str]:
        """Each sentence ends with its checksum, or with a line end if it has none, or with neither if it is torn.

        UBX frames come among them, in order, if their checksums are right.
        """
        text, found, start = self.pending + data.decode("latin-1"), list[str](), 0
        for header in ubx.HEADER.finditer(text):
            size = ord(header[0][4]) + ubx.OVERHEAD_BYTES
            frame = text[header.start() : header.start() + size]
            if header.start() < start or _CHECKED.search(frame):  # a torn frame must not hold up what follows
                continue
            if len(frame) < size:
                self.pending = frame
                return found + _SENTENCE.findall(text, start, header.start())
            if ubx.is_whole(frame):
                found += [*_SENTENCE.findall(text, start, header.start()), frame]
                start = header.start() + size
        end, last = len(text), text.rfind("$", start)
        if begun := ubx.UNFINISHED_HEADER.search(text, max(start, end - 5)):
            end = begun.start()
        elif last >= 0 and _UNFINISHED.fullmatch(text, last):
            end = last
        self.pending = text[end:]
        return found + _SENTENCE.findall(text, start, end)
