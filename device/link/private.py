"""Keeping the link's passwords from other users."""

import stat
from pathlib import Path

from skyseam.base.errors import InputError

SHORTEST_SECRET = 4  # a shorter piece is not struck from an error, which would then be unreadable


def require_private(path: Path) -> None:
    if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise InputError(f"{path} holds passwords, and other users can open it. Run: chmod 600 {path}")
