"""How a unit is doing, from its catalogue and, if it runs, its daemon. Neither has to be there."""

from pathlib import Path
from typing import Any

from skyseam.base.errors import SkyseamError, describe
from skyseam.device.control import NotRunning, ask
from skyseam.services.store.catalogue import NothingStored, reading
from skyseam.services.store.lock import is_locked
from skyseam.services.store.summary import open_faults, summarise

Status = dict[str, Any]

WORST_FIRST = ("daemon", "config", "disk", "catalogue", "watchdog", "recorder", "scheduler", "power", "uv", "outside")
FEW_DAYS = 3.0


def problem(part: str, message: str, remedy: str) -> dict[str, Any]:
    return {"part": part, "message": message, "remedy": remedy, "count": 1}


def gather_status(
    folder: Path, known_problems: tuple[dict[str, Any], ...] = (), may_be_finished: bool = False
) -> Status:
    """If the recording `may_be_finished`, a daemon that was stopped cleanly is no problem."""
    status: Status = {"data": str(folder), "running": True, "captures": 0, "days_left": None}
    problems, recorded_faults = list(known_problems), []
    try:
        with reading(folder) as database:
            status |= summarise(database, folder)
            recorded_faults = open_faults(database)
    except NothingStored:
        pass
    except (SkyseamError, OSError) as error:
        problems.append(problem("catalogue", describe(error), "Check the disk, then run: skyseam verify"))
    try:
        status |= ask(folder, "status")
        problems += status["problems"]
    except SkyseamError as error:
        status["running"] = not isinstance(error, NotRunning) or is_locked(folder)
        if status["running"]:
            problems += [problem("daemon", f"no live answer: {error}", "What follows is from the catalogue")]
            problems += recorded_faults
        elif not (may_be_finished and status.get("endings", [])[:1] == ["stopped"]):
            remedy = "Check the config, then start it: 'restart daemon' on the console, or systemctl restart skyseam"
            problems.append(problem("daemon", "not running", remedy))

    if status.get("mb_a_day"):
        status["days_left"] = max(status["free_mb"] - status["reserve_mb"], 0) / status["mb_a_day"]
        if status["days_left"] < FEW_DAYS and not any(each["part"] == "space" for each in problems):
            problems.append(problem("space", f"room for {status['days_left']:.1f} more days", "Collect the data"))
    if "capped" in ((status.get("last_capture") or {}).get("flags") or "").split():
        problems.append(problem("lens", "the last capture was dark by day", "Clear the lenses and the mirror"))
    if status.get("time_source") == "system":
        remedy = "Records are corrected once a receiver has a fix, or the console's 'time' sets it"
        problems.append(problem("clock", "the time is not confirmed", remedy))
    status["problems"] = sorted(problems, key=lambda each: (*WORST_FIRST, each["part"]).index(each["part"]))
    return status
