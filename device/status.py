"""How a unit is doing, from its catalogue and, if it runs, its daemon. Neither has to be there."""

import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from skyseam.base.errors import SkyseamError, describe
from skyseam.base.messages import Event
from skyseam.device.control import NotRunning, ask
from skyseam.device.requests import GetStatus
from skyseam.device.state import Live
from skyseam.services.store import (
    CatalogueDamaged,
    FolderSummary,
    NothingStored,
    folder_problems,
    is_locked,
    open_faults,
    reading,
    summarise,
)

WORST_FIRST = ("daemon", "config", "disk", "catalogue", "watchdog", "recorder", "scheduler", "power", "clock", "uv")
FEW_DAYS = 3.0


class Status(msgspec.Struct, frozen=True):
    data: str
    running: bool
    problems: list[Event]  # worst first
    live: Live | None = None
    stored: FolderSummary | None = None
    days_left: float | None = None

    def plain(self) -> dict[str, Any]:
        """As `status --json` gives it: one level, without the keys of a daemon or a catalogue that is not there."""
        own = msgspec.to_builtins(self)
        return {"captures": 0, **(own.pop("stored") or {}), **(own.pop("live") or {}), **own}

    @classmethod
    def of(cls, plain: Mapping[str, Any]) -> "Status":
        parts = {"live": plain if "time_source" in plain else None, "stored": plain if "starts" in plain else None}
        return msgspec.convert({**plain, **parts}, cls)


def problem(part: str, message: str, remedy: str) -> Event:
    """One that is seen from outside the daemon, now."""
    return Event(0, "fault", part, message, remedy, open=True, utc_s=time.time(), time_source="system")


def gather_status(folder: Path, known_problems: Iterable[Event] = (), may_be_finished: bool = False) -> Status:
    """If the recording `may_be_finished`, a daemon that was stopped cleanly is no problem."""
    problems, recorded_faults = list(known_problems), []
    live, stored, running, days_left, damage = None, None, True, None, []
    try:
        with reading(folder) as database:
            stored, recorded_faults = summarise(database, folder), open_faults(database)
    except NothingStored:
        pass
    except (SkyseamError, OSError) as error:
        damage = [(describe(error), "" if isinstance(error, CatalogueDamaged) else "Check the disk: skyseam verify")]
    try:
        live = ask(folder, GetStatus())
        problems += live.problems
    except SkyseamError as error:
        if running := not isinstance(error, NotRunning) or is_locked(folder):
            problems += [problem("daemon", f"no live answer: {error}", "What follows is from the catalogue")]
            problems += recorded_faults
        elif not (may_be_finished and stored and stored.endings[:1] == ["stopped"]):
            remedy = "Check the config, then start it: 'restart daemon' on the console, or systemctl restart skyseam"
            problems.append(problem("daemon", "not running", remedy))

    if not any(each.part in ("repair", "disk") for each in problems):  # which explain it, and are being seen to
        problems += [problem("catalogue", *each) for each in damage or folder_problems(folder)]
    if stored and stored.mb_a_day:
        days_left = max(stored.free_mb - ((live or stored).reserve_mb or 0), 0) / stored.mb_a_day
        if days_left < FEW_DAYS and not any(each.part == "space" for each in problems):
            problems.append(
                problem(
                    "space", f"room for {days_left:.1f} more days", "Collect the data, then use the console's 'free'"
                )
            )
    if not live and stored and stored.last_capture and "capped" in (stored.last_capture.flags or "").split():
        problems.append(problem("lens", "the last capture was dark by day", "Clear the lenses and any mirror"))
    if live and live.time_source == "system" and not any(each.part == "clock" for each in problems):
        remedy = "Records are corrected once a receiver has a fix, or the console's 'time' sets it"
        problems.append(problem("clock", "the time is not confirmed", remedy))
    problems.sort(key=lambda each: (*WORST_FIRST, each.part).index(each.part))
    return Status(str(folder), running, problems, live, stored, days_left)
