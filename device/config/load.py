"""Reading the config, with overrides, and naming everything that is wrong with it at once."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping, MutableMapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from skyseam.base.errors import InputError
from skyseam.device.config.locate import config_file, parse_toml, read_config_text
from skyseam.device.config.schema import Config

DEVICES = ("cameras.uv", "cameras.green", "cameras.forward", "gps.outside", "gps.inside", "panel", "board", "dew")


def load_config(
    path: Path | None = None, simulate: bool = False, settings: Iterable[str] = (), data: Path | None = None
) -> Config:
    """The file (or the installed one, or the defaults), then the simulated drivers, then each KEY=VALUE."""
    return build_config(config_file(path), simulate, settings, data)


def build_config(path: Path | None, simulate: bool, settings: Iterable[str], data: Path | None) -> Config:
    """The same without the installed file: no path means the defaults."""
    tree = parse_toml(read_config_text(path), path) if path else {}
    for device in DEVICES if simulate else ():
        assign(tree, f"{device}.driver", "sim")
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"'{setting}' should be KEY=VALUE, such as capture.interval_s=60")
        assign(tree, key.strip(), parse_value(text.strip()))
    if data:
        assign(tree, "storage.data", str(data.absolute()))
    return validate(tree, path)


class InvalidConfig(InputError):
    def __init__(self, source: object, faults: list[str]) -> None:
        super().__init__(f"{source} is not valid:" + "".join(f"\n  {fault}" for fault in faults))
        self.faults = faults


def validate(tree: dict[str, Any], path: Path | None) -> Config:
    try:
        return Config.model_validate(tree, context={"folder": (path.parent if path else Path()).absolute()})
    except ValidationError as invalid:
        raise InvalidConfig(path or "the config", [_explain(error) for error in invalid.errors()]) from None


def parse_value(text: str) -> Any:
    """A TOML value; a bare word is text."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def assign(tree: MutableMapping[str, Any], key: str, value: Any) -> None:
    *sections, name = key.split(".")
    for section in sections:
        tree = tree.setdefault(section, {})
        if not isinstance(tree, MutableMapping):
            raise InputError(f"{key}: '{section}' is a value, not a section")
    tree[name] = value


def _explain(error: Mapping[str, Any]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        known = _keys_under(error["loc"][:-1])
        close = difflib.get_close_matches(str(error["loc"][-1]).lower(), known, 1)
        return f"{key}: unknown key. " + (f"Did you mean {close[0]}?" if close else f"Expected {', '.join(known)}")
    reason = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    given = "" if isinstance(error["input"], dict) else f", not {error['input']!r:.60}"
    return f"{key}: {reason}{given}" if key else reason


def _keys_under(location: tuple[int | str, ...]) -> list[str]:
    model: Any = Config
    for step in location:
        model = get_args(model)[0] if isinstance(step, int) else model.model_fields[step].annotation
    assert issubclass(model, BaseModel)
    return [field.alias or name for name, field in model.model_fields.items()]
