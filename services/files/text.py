"""Text as people save it: UTF-8, UTF-16, or the Western code page of Windows."""

import unicodedata
from pathlib import Path, PureWindowsPath
from typing import TextIO

# Left to choose among all that it knows, chardet misreads many files that have only one or two accented letters.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def encoding_of(data: bytes) -> str:
    import chardet

    return chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"] or "utf-8"


def open_text(path: Path) -> TextIO:
    """Line ends are left as they are, which the csv module needs."""
    return path.open(encoding=encoding_of(path.read_bytes()), errors="replace", newline="")


def folded(name: str) -> str:
    """For matching names in any letter case. macOS stores an accent apart from its letter, and a keyboard does not."""
    return unicodedata.normalize("NFC", name).casefold()


def listed_path(folder: Path, name: str) -> Path:
    """The path that a table's cell names, with either slash. If there is none, the only one that is alike `folded`."""
    if (path := folder / PureWindowsPath(name).as_posix()).exists():
        return path
    alike = [each for each in path.parent.glob("*") if folded(each.name) == folded(path.name)]
    return alike[0] if len(alike) == 1 else path
