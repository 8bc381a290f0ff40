"""Changing one key of the config file. Comments stay, and earlier versions are kept to roll back to."""

from pathlib import Path
from typing import Any

import tomlkit

from skyseam.base.errors import InputError
from skyseam.device.config.load import InvalidConfig, assign, parse_value, validate
from skyseam.device.config.locate import parse_toml, read_config_text
from skyseam.services.files import sync_folder, write_bytes

VERSIONS_KEPT = 20


def flatten(tree: dict[str, Any]) -> dict[str, Any]:
    """Dotted keys and their values."""
    flat: dict[str, Any] = {}
    for name, value in tree.items():
        flat |= {f"{name}.{k}": v for k, v in flatten(value).items()} if isinstance(value, dict) else {name: value}
    return flat


def with_value(path: Path, key: str, text: str | None) -> str:
    """The file's text with one key set, or removed if `text` is None. It may leave faults, but not add one."""
    before = read_config_text(path)
    known_faults = _faults(before, path)
    document = tomlkit.parse(before)
    if text is None:
        *sections, name = key.split(".")
        table: Any = document
        for section in sections:
            table = table.get(section) if isinstance(table, dict) else None
        if not isinstance(table, dict) or table.pop(name, None) is None:
            raise InputError(f"{key} is not in {path}")
    else:
        assign(document, key, parse_value(text))
    after = tomlkit.dumps(document)
    if new_faults := [fault for fault in _faults(after, path) if fault not in known_faults]:
        raise InvalidConfig("that change", new_faults)
    return after


def without_line(path: Path, number: int) -> tuple[str, str]:
    """The file's text with one line made a comment, and that line. It mends what is not even TOML."""
    lines = read_config_text(path).split("\n")
    if not 1 <= number <= len(lines):
        raise InputError(f"{path} has lines 1 to {len(lines)}")
    dropped, lines[number - 1] = lines[number - 1], f"# {lines[number - 1]}"
    return "\n".join(lines), dropped


def _faults(text: str, path: Path) -> list[str]:
    try:
        validate(parse_toml(text, path), path)
    except InvalidConfig as invalid:
        return invalid.faults
    return []


def save(path: Path, text: str) -> None:
    versions = earlier_versions(path)
    number = int(versions[-1].suffix[1:]) + 1 if versions else 1
    write_bytes(path.with_name(f"{path.name}.{number}"), path.read_bytes(), durable=True)
    write_bytes(path, text.encode(), durable=True)
    for old in versions[: 1 - VERSIONS_KEPT]:
        old.unlink()


def roll_back(path: Path) -> None:
    """Return to the version before the last change. What it replaces is kept as NAME.undone."""
    if not (versions := earlier_versions(path)):
        raise InputError(f"no earlier version of {path} is kept")
    write_bytes(path.with_name(f"{path.name}.undone"), path.read_bytes(), durable=True)
    versions[-1].replace(path)
    sync_folder(path.parent)


def earlier_versions(path: Path) -> list[Path]:
    numbered = (old for old in path.parent.iterdir() if old.stem == path.name and old.suffix[1:].isdecimal())
    return sorted(numbered, key=lambda old: int(old.suffix[1:]))
