"""Reading the kernel's one-value files."""

import re
from pathlib import Path


def read_text(file: Path) -> str:
    """Empty if the file is missing or cannot be read."""
    try:
        return file.read_text(errors="replace").strip()
    except OSError:
        return ""


def read_number(file: Path, pattern: str = r"(-?\d+)") -> int | None:
    found = re.search(pattern, read_text(file))
    return int(found[1]) if found else None
