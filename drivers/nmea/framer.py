"""Finding sentences in bytes that may also hold binary messages and line noise."""

import re

MAX_SENTENCE_BYTES = 256  # the standard allows 82, which high-precision receivers exceed
_BODY = rf"\$[A-Z][A-Z0-9]{{3}}[ -#%-)+-~]{{0,{MAX_SENTENCE_BYTES - 8}}}"
_SENTENCE = re.compile(_BODY + r"(?:\*[0-9A-Fa-f]{2}|[\r\n])?")
_UNFINISHED = re.compile(rf"\$[A-Z0-9]{{0,3}}|{_BODY}(?:\*[0-9A-Fa-f]?)?")


class Framer:
    """Gives the same sentences however the bytes are split, and holds at most one sentence's worth."""

    def __init__(self) -> None:
        self.pending = ""

    def feed(self, data: bytes) -> list[str]:
        """Each sentence ends with its checksum, or with a line end if it has none, or with neither if it is torn."""
        text = self.pending + data.decode("latin-1")
        last = text.rfind("$")
        end = last if last >= 0 and _UNFINISHED.fullmatch(text, last) else len(text)
        self.pending = text[end:]
        return _SENTENCE.findall(text, 0, end)
