"""What an operator can do to a unit, for the console and the web page alike.

Every call blocks, and raises `SkyseamError` or `OSError` with words that can be shown. Nothing here loads numpy.
"""

import asyncio
import io
import json
import platform
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from skyseam.base.devices import BANDS, ROLES
from skyseam.base.errors import InputError, SkyseamError, describe
from skyseam.base.messages import Capture, Event
from skyseam.device import control, requests
from skyseam.device.attached import attached_cameras
from skyseam.device.config.locate import SYSTEM_DATA, data_folder, read_config_text
from skyseam.device.control import CAMERA_S
from skyseam.device.preflight import check_running
from skyseam.device.state import Live
from skyseam.device.status import Status, gather_status, problem
from skyseam.device.verdicts import Verdict
from skyseam.services.store import last_rows, last_skyline, reading, recent_events

if TYPE_CHECKING:
    from skyseam.device.config.settings import Settings
    from skyseam.drivers.board import PiBoard
    from skyseam.drivers.serial_link import SerialPort

RESTARTABLE = (*BANDS, "forward", *ROLES, "daemon")
MOST_EVENTS = 500
EARLIEST, LATEST = datetime(2020, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)


class Taken(msgspec.Struct, frozen=True):
    capture: Capture
    stored: bool  # otherwise it is held in memory until the disk is back


class Unit:
    """It can be made, and says what it can, while the daemon is dead, the config broken or the folder missing."""

    def __init__(self, data: Path | None, config: Path | None, board: "PiBoard | None" = None) -> None:
        self._data, self._config, self._given_board = data, config, board
        self._last_folder = data or SYSTEM_DATA

    def folder(self) -> Path:
        """While the config is broken, the folder that it last named."""
        with suppress(SkyseamError, OSError):
            self._last_folder = data_folder(self._data, self._config)
        return self._last_folder

    @cached_property
    def board(self) -> "PiBoard":
        from skyseam.device.assembly import local_board

        return self._given_board or local_board()

    @property
    def settings(self) -> "Settings":
        from skyseam.device.config.settings import Settings

        if self._config is None:
            raise InputError("this was started without a config file (--config)")
        return Settings(self._config)

    def ask(self, request: requests.Request[requests.Answer], timeout_s: float = control.ANSWER_S) -> requests.Answer:
        return control.ask(self.folder(), request, timeout_s)

    def status(self) -> Status:
        return gather_status(self.folder(), self._config_problems())

    def live(self) -> Live:
        """The daemon's part of the status, without a look at the catalogue."""
        return self.ask(requests.GetStatus())

    def check(self, wait_s: float = 5.0) -> list[Verdict]:
        """It is a go if all are ok. Call it from a thread that runs no event loop."""
        return asyncio.run(check_running(self.folder(), wait_s, self._config_problems()))

    def events(self, count: int) -> list[Event]:
        """The catalogue's, and those that the daemon has not been able to store. Oldest first."""
        count, events = min(max(count, 1), MOST_EVENTS), []
        with suppress(SkyseamError, OSError), reading(self.folder()) as database:
            events += recent_events(database, count)
        with suppress(SkyseamError):
            events += self.ask(requests.GetEvents())[-count:]
        return list({(each.monotonic_s, each.number): each for each in events}.values())[-count:]

    def last_skyline(self) -> Capture | None:
        """The last capture that has one."""
        with suppress(SkyseamError):  # the daemon has it even while the disk is away
            if capture := self.ask(requests.GetSkyline()):
                return capture
        with reading(self.folder()) as database:
            return last_skyline(database)

    def test_camera(self, name: str) -> requests.BracketTest:
        return self.ask(requests.CheckCamera(name), CAMERA_S)

    def capture_now(self) -> Taken:
        return Taken(self.ask(requests.TakeCapture(), CAMERA_S), self._flush())

    def mark(self, text: str) -> bool:
        """Whether the mark is on the disk yet."""
        self.ask(requests.Mark(text))
        return self._flush()

    def pause(self, minutes: float) -> None:
        """0 resumes."""
        self.ask(requests.Pause(minutes))

    def set_time(self, when: datetime) -> None:
        self.ask(requests.SetTime(plausible_utc_s(when)))

    def restart(self, name: str) -> None:
        if name not in RESTARTABLE:
            raise InputError(f"only these can be restarted: {', '.join(RESTARTABLE)}")
        if name == "daemon":
            self.board.restart_daemon()
        else:
            self.ask(requests.Restart(name), CAMERA_S)

    def free_space(self, wanted_mb: float, dry_run: bool = False) -> requests.Freed:
        """Delete images, and no other record."""
        return self.ask(requests.FreeSpace(wanted_mb, dry_run), CAMERA_S)

    def ports(self) -> "list[SerialPort]":
        from skyseam.device.assembly import local_ports

        return local_ports()

    def cameras(self) -> list[tuple[str, str]]:
        """The id and the model of each that is attached."""
        return attached_cameras()

    def link_lines(self) -> list[str]:
        from skyseam.device.link.state import SYSTEM_LINK_STATE, link_lines

        given = self.configured("storage").get("storage.link_state")
        return list(link_lines(Path(given) if given else SYSTEM_LINK_STATE))

    def configured(self, prefix: str) -> dict[str, Any]:
        """The settings under a key; none while the config is missing or broken."""
        with suppress(SkyseamError, OSError):
            return self.settings.values(prefix)
        return {}

    def bundle(self) -> bytes:
        """A ZIP for support, small enough for the serial line. It includes the unit's position."""
        from importlib.metadata import version

        system = {"skyseam": version("skyseam"), "python": platform.python_version(), "system": platform.uname()[:5]}
        parts: dict[str, Any] = {
            "system.json": system,
            "status.json": self.status().plain(),
            "events.json": msgspec.to_builtins(self.events(MOST_EVENTS)),
        }
        with suppress(SkyseamError, OSError):
            parts |= {"config.toml": read_config_text(self._config)} if self._config else {}
        with suppress(SkyseamError, OSError), reading(self.folder()) as database:
            parts |= {f"{table}.json": last_rows(database, table, 60) for table in ("runs", "health")}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
            for name, part in parts.items():
                archive.writestr(name, part if isinstance(part, str) else json.dumps(part, indent=1))
        return buffer.getvalue()

    def _flush(self) -> bool:
        return self.ask(requests.Flush(), CAMERA_S)

    def _config_problems(self) -> tuple[Event, ...]:
        try:
            if self._config:
                self.settings.load()
        except (SkyseamError, OSError) as error:
            return (problem("config", describe(error), "Mend it with config set, config drop or config rollback"),)
        return ()


def plausible_utc_s(when: datetime) -> float:
    """A time with no zone is UTC."""
    if not EARLIEST <= (when := when if when.tzinfo else when.replace(tzinfo=UTC)) < LATEST:
        raise InputError(f"the year should be from {EARLIEST.year} to {LATEST.year}")
    return when.timestamp()
