"""Changing keys of the config file. Comments stay, and earlier versions are kept to roll back to."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from skyseam.base.errors import InputError
from skyseam.device.config.load import InvalidConfig, assign, validate
from skyseam.device.config.locate import parse_toml, read_config_text
from skyseam.device.config.schema import Config
from skyseam.services.files import sync_folder, write_bytes

VERSIONS_KEPT = 20


def flatten(tree: dict[str, Any]) -> dict[str, Any]:
    """Dotted keys and their values. Each mount is a section under its name."""
    flat: dict[str, Any] = {}
    for name, given in tree.items():
        value = _by_name(given) if name == "mounts" and given else given
        flat |= {f"{name}.{k}": v for k, v in flatten(value).items()} if isinstance(value, dict) else {name: value}
    return flat


def with_values(path: Path, values: Mapping[str, Any]) -> str:
    """The file's text with keys set, or removed where the value is None. It may leave faults, but not add one."""
    before = read_config_text(path)
    known_faults = _faults(before, path)
    document = tomlkit.parse(before)
    for key, value in values.items():
        if key.startswith("mounts."):
            _edit_mount(document, key, value)
        elif value is None:
            _remove(document, key)
        else:
            assign(document, key, value)
    after = tomlkit.dumps(document)
    if new_faults := [fault for fault in _faults(after, path) if fault not in known_faults]:
        raise InvalidConfig("that change", new_faults)
    return after


def without_line(path: Path, number: int) -> str:
    """The file's text with one line made a comment."""
    lines = read_config_text(path).split("\n")
    if not 1 <= number <= len(lines):
        raise InputError(f"{path} has lines 1 to {len(lines)}")
    lines[number - 1] = f"# {lines[number - 1]}"
    return "\n".join(lines)


def _remove(table: Any, key: str) -> None:
    *sections, name = key.split(".")
    for section in sections:
        table = table.get(section) if isinstance(table, dict) else None
    if not isinstance(table, dict) or table.pop(name, None) is None:
        raise InputError(f"{key} is not in the file")


def _by_name(mounts: object) -> dict[str, Any]:
    tables = mounts if isinstance(mounts, list) else ()
    return {str(each.get("name")): each for each in tables if isinstance(each, dict)}


def _edit_mount(document: tomlkit.TOMLDocument, key: str, value: Any) -> None:
    """Setting a key of a new name adds that mount, and unsetting mounts.NAME removes it."""
    name, _, rest = key.removeprefix("mounts.").partition(".")
    mounts = document.get("mounts", Config().plain()["mounts"])
    if not isinstance(mounts, list) or (value is not None and not rest):
        raise InputError("a mount's keys are set one by one, as in mounts.left.azimuth_deg")
    if name not in _by_name(mounts):
        if value is None:
            raise InputError(f"there is no mount named {name}")
        mounts.append({"name": name})
    mount = _by_name(mounts)[name]
    if value is not None:
        assign(mount, rest, value)
    elif rest:
        _remove(mount, rest)
    else:
        del mounts[mounts.index(mount)]
    if not mounts or "mounts" not in document:  # with no key at all, the default mounts would come back
        document.pop("mounts", None)
        document["mounts"] = list(mounts)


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
    earlier = last_version(path)
    write_bytes(path.with_name(f"{path.name}.undone"), path.read_bytes(), durable=True)
    earlier.replace(path)
    sync_folder(path.parent)


def last_version(path: Path) -> Path:
    if not (versions := earlier_versions(path)):
        raise InputError(f"no earlier version of {path} is kept")
    return versions[-1]


def earlier_versions(path: Path) -> list[Path]:
    numbered = (old for old in path.parent.iterdir() if old.stem == path.name and old.suffix[1:].isdecimal())
    return sorted(numbered, key=lambda old: int(old.suffix[1:]))
