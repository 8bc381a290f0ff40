"""The config file as the console and the web page see it: values by dotted key, and changes that can be shown first."""

import difflib
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from skyseam.base.devices import ROLES
from skyseam.base.errors import InputError
from skyseam.device.config import edit
from skyseam.device.config.load import load_config, parse_value
from skyseam.device.config.locate import parse_toml, read_config_text
from skyseam.device.config.schema import Config

PORTS = (("gps.outside.port", "gps.inside.port"), ("gps.output.port",))  # those that are read, and written


@dataclass(frozen=True)
class Change:
    """Checked, but not yet made. It takes effect when the daemon is restarted."""

    summary: str
    lines: list[str]  # those that go, after "- ", and those that come, after "+ "
    apply: Callable[[], None]


class Settings:
    def __init__(self, path: Path) -> None:
        self.path = path

    def load(self) -> Config:
        return load_config(self.path)

    def values(self, prefix: str = "") -> dict[str, Any]:
        """Defaults included; None is unset. A mount's keys are under its name, as in mounts.left.azimuth_deg."""
        flat = edit.flatten(self.load().plain())
        if not (found := {key: flat[key] for key in flat if not prefix or f"{key}.".startswith(f"{prefix}.")}):
            raise InputError(f"{prefix}: unknown key")
        return found

    def lines(self) -> list[str]:
        """Of the file, however broken."""
        return read_config_text(self.path).removesuffix("\n").split("\n")

    def set(self, values: Mapping[str, str]) -> Change:
        """All at once, so that keys which belong together can be set. Each value is TOML, or else plain text."""
        summary = "Set " + " and ".join(f"{key} to {text}" for key, text in values.items())
        return self._edit(summary, edit.with_values(self.path, {k: parse_value(v) for k, v in values.items()}))

    def unset(self, *keys: str) -> Change:
        summary = f"Return {' and '.join(keys)} to the default"
        return self._edit(summary, edit.with_values(self.path, dict.fromkeys(keys)))

    def swap_receivers(self) -> Change:
        values, changes = self.values("gps"), {}
        for role, other in (ROLES, ROLES[::-1]):
            for key, value in self.values(f"gps.{role}").items():
                if values[theirs := key.replace(role, other, 1)] != value:
                    changes[theirs] = value
        return self._edit("Swap the outside and inside receivers", edit.with_values(self.path, changes))

    def drop(self, number: int) -> Change:
        """It mends what is not even TOML."""
        return self._edit(f"Turn line {number} into a comment", edit.without_line(self.path, number))

    def roll_back(self) -> Change:
        earlier = read_config_text(edit.last_version(self.path))
        return self._change("Undo the last change", earlier, partial(edit.roll_back, self.path))

    def _edit(self, summary: str, text: str) -> Change:
        """The console has no login, so nothing may point the daemon's writing, or the tail of `gps`, anywhere new."""
        before, after = _keys(read_config_text(self.path)), _keys(text)
        if before is not None and after is not None:
            if before.get("storage.data") != after.get("storage.data"):
                raise InputError("storage.data cannot be changed from here. Edit the file itself")
            for keys in PORTS:
                for key in keys:
                    if after.get(key) not in (None, *map(before.get, keys)) and not _is_serial_port(str(after[key])):
                        raise InputError(f"{key} should be a serial port, such as /dev/ttyUSB2")
        return self._change(summary, text, partial(edit.save, self.path, text))

    def _change(self, summary: str, after: str, write: Callable[[], None]) -> Change:
        before = read_config_text(self.path)

        def apply() -> None:
            if read_config_text(self.path) != before:
                raise InputError(f"{self.path} was changed meanwhile, and is left as it is. Try again")
            write()

        _, _, *lines = [*difflib.unified_diff(before.split("\n"), after.split("\n"), n=0), "", ""]
        return Change(summary, [f"{line[0]} {line[1:]}" for line in lines if line.startswith(("+", "-"))], apply)


def _keys(text: str) -> dict[str, object] | None:
    """None for a file that is too broken to say, from which the daemon cannot start."""
    with suppress(InputError):
        return edit.flatten(parse_toml(text, ""))
    return None


def _is_serial_port(name: str) -> bool:
    return bool(re.fullmatch(r"/dev/(tty[A-Z]+\d+|serial\d|serial/by-(id|path)/\w[^/]*)", name))
