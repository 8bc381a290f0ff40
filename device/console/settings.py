"""The console's `config` command."""

import json
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from skyseam.base.errors import InputError
from skyseam.device.config import edit
from skyseam.device.config.load import load_config
from skyseam.device.config.locate import parse_toml, read_config_text
from skyseam.device.console.reply import Question, Reply, Usage

APPLY = "Saved. It takes effect after: restart daemon"
PORTS = ("gps.outside.port", "gps.inside.port", "gps.output.port")


def config_command(path: Path | None, words: str) -> Reply:
    if path is None:
        raise InputError("this console was started without a config file (--config)")
    match words.split(None, 2):
        case ["get", *key] if len(key) < 2:
            return _values(path, "".join(key))
        case ["check"]:
            return [f"{path} is valid, for {load_config(path).mode} mode."]
        case ["set", key, value]:
            value = value.removeprefix("=").strip()
            return _change(path, f"Set {key} to {value}?", edit.with_value(path, key, value))
        case ["unset", key]:
            return _change(path, f"Return {key} to its default?", edit.with_value(path, key, None))
        case ["drop", number] if number.isdecimal():
            text, line = edit.without_line(path, int(number))
            return _change(path, f"Turn line {number} into a comment? It reads: {line}", text)
        case ["rollback"]:
            return Question("Undo the last change to the config?", partial(edit.roll_back, path), APPLY)
    raise Usage


def _values(path: Path, prefix: str) -> list[str]:
    flat = edit.flatten(load_config(path).plain())
    if not (keys := [key for key in flat if not prefix or f"{key}.".startswith(f"{prefix}.")]):
        raise InputError(f"{prefix}: unknown key")
    return [f"{key} = {'(unset)' if flat[key] is None else json.dumps(flat[key])}" for key in keys]


def _change(path: Path, question: str, text: str) -> Question:
    """The console has no login, so it may not point the daemon's writing, or the raw tail of `gps`, anywhere new."""
    before, after = _keys(read_config_text(path)), _keys(text)
    if before is not None and after is not None:
        if before.get("storage.data") != after.get("storage.data"):
            raise InputError("storage.data cannot be changed from the console. Edit the file itself")
        for key in PORTS:
            if after.get(key) not in (None, before.get(key)) and not _is_serial_port(str(after[key])):
                raise InputError(f"{key} should be a serial port, such as /dev/ttyUSB2")
    return Question(question, partial(edit.save, path, text), APPLY)


def _keys(text: str) -> dict[str, object] | None:
    """None for a file that is too broken to say, from which the daemon cannot start."""
    with suppress(InputError):
        return edit.flatten(parse_toml(text, ""))
    return None


def _is_serial_port(name: str) -> bool:
    return bool(re.fullmatch(r"/dev/(tty[A-Z]+\d+|serial\d|serial/by-(id|path)/\w[^/]*)", name))
