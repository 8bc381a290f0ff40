"""Finding the config file and the data folder without validating anything, for `status` and the console."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from skyseam.base.errors import InputError
from skyseam.services.files import check_file_size

SYSTEM_CONFIG = Path("/etc/skyseam/config.toml")
SYSTEM_DATA = Path("/var/lib/skyseam/data")
MAX_CONFIG_BYTES = 2**20
MOST_BROKEN_LINES = 10


def config_file(given: Path | None) -> Path | None:
    return given or (SYSTEM_CONFIG if SYSTEM_CONFIG.exists() else None)


def read_config_text(path: Path) -> str:
    check_file_size(path, MAX_CONFIG_BYTES)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it so") from None


def parse_toml(text: str, source: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = "Decimals take a point, and text takes straight quotes"
        raise InputError(f"{source}: not valid TOML: {error}. {hint}") from error


def beside(folder: Path, path: Path | str) -> Path:
    """Where a path in a config file points."""
    return folder / os.path.expanduser(path)  # noqa: PTH111 (pathlib's raises for an unknown user)


def data_folder(given: Path | None, config: Path | None) -> Path:
    """Even from a file with some lines that are not TOML, since that is when the history is most wanted."""
    if given or not (path := config_file(config)):
        return given or SYSTEM_DATA
    lines = read_config_text(path).split("\n")
    for _ in range(MOST_BROKEN_LINES):
        try:
            tomllib.loads("\n".join(lines))
            break
        except tomllib.TOMLDecodeError as error:
            number = int(found[1]) if (found := re.search(r"at line (\d+)", str(error))) else len(lines)
            if re.match(r"\s*(\[\s*)?(storage|data)", lines[number - 1]):
                break
            lines[number - 1] = ""
    storage = parse_toml("\n".join(lines), path).get("storage")
    return beside(path.parent, str(storage.get("data", SYSTEM_DATA) if isinstance(storage, dict) else SYSTEM_DATA))
