"""Events, runs and the config, and the warnings that they give rise to."""

import json
import sqlite3

from skyseam.services.recording import DataFolder
from skyseam.services.report.blocks import Listing, Moment, Note, Section, Table, counted, duration, when
from skyseam.services.report.parts import UNCONFIRMED, lasted_s
from skyseam.services.store import CRASH, POWER_CUT, Period, is_locked


def history_section(folder: DataFolder, period: Period) -> Section:
    runs = folder.runs(period)
    so_far = folder.select(Period(end_utc_s=period.end_utc_s), [run["id"] for run in runs]).rows("events")
    events = [each for each in so_far if each["open"] or each["utc_s"] + each["lasted_s"] >= period.start_utc_s]
    events.sort(key=lambda event: (event["run"], event["number"]))
    faults = [event for event in events if event["kind"] == "fault"]
    fault_rows = [
        (_time(each), each["part"], f"{each['message']}. {each['remedy']}", each["count"], _lasted(each))
        for each in faults
    ]
    other_rows = [
        (_time(each), each["kind"], each["part"], each["message"]) for each in events if each["kind"] != "fault"
    ]
    run_rows = [
        (
            _time(run),
            duration(lasted_s(run)),
            run["mode"],
            run["time_source"],
            run["version"],
            run["ending"] or "not known",
        )
        for run in runs
    ]
    blocks = [
        Table("Faults", ("From", "Part", "Cause and remedy", "Times", "For"), fault_rows, "skyseam export events"),
        Table("Marks and notes", ("Time", "Kind", "Part", "Text"), other_rows, "skyseam export events"),
        Table("Runs of the daemon", ("From", "For", "Mode", "Clock", "Version", "Ending"), run_rows),
        Listing("The config of the last run", json.dumps(folder.config(), indent=1, ensure_ascii=False)),
    ]
    undated = sum(run["time_source"] == UNCONFIRMED for run in runs)
    cut_short = sum(run["ending"] in (CRASH, POWER_CUT) for run in runs)
    parts = ", ".join(dict.fromkeys(fault["part"] for fault in faults))
    last = folder.runs()[-1]
    is_silent = not last["ending"] and last["last_utc_s"] < period.end_utc_s and not is_locked(folder.path)
    warnings = {
        f"The record breaks off at {when(last['last_utc_s'])}: the unit died, or this is a copy made as it ran.": (
            is_silent
        ),
        f"In {counted(undated, 'run')} the time was never confirmed, and may be wrong by any amount.": undated,
        f"{counted(cut_short, 'run')} ended in a power cut or a crash.": cut_short,
        f"{counted(len(faults), 'fault')}: {parts}.": faults,
    }
    headlines = [Note(text, True) for text, applies in warnings.items() if applies]
    return Section("History", blocks, headlines)


def _time(row: sqlite3.Row) -> Moment | str:
    return f"{when(row['utc_s'])}?" if row["time_source"] == UNCONFIRMED else Moment(row["utc_s"])


def _lasted(event: sqlite3.Row) -> str:
    return "to the end" if event["open"] else duration(event["lasted_s"])
