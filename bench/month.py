"""A station's data folder of any length: one day recorded by the daemon in fast time, then repeated."""

import asyncio
import json
import logging
import math
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from skyseam.base.sun import sun_position
from skyseam.device.config.load import load_config
from skyseam.device.daemon.simulated_time import boot, running
from skyseam.drivers.sim.time import run_fast
from skyseam.services.store.catalogue import insert, open_for_writing
from skyseam.services.store.names import time_in_name

START_UTC_S = 1_780_272_000.0  # 1 June 2026, 00:00
SLOT_S, DAY_S = 300, 86_400
DAY_SLOTS, MONTH_SLOTS = DAY_S // SLOT_S, 8640
SETTINGS = ("panel.driver=none", "gps.inside.driver=none", "sim.fix_interval_s=60", "gps.outside.silence_s=150")
_MEASURED = """
import atexit, sys, time
from skyseam.device.cli import main
peak_kb = lambda: open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
atexit.register(lambda: print(time.process_time(), peak_kb(), file=sys.stderr))
main()
"""


def run_measured(*arguments: object) -> tuple[dict, float, float]:
    """A command's summary, processor seconds and peak megabytes, in a process of its own."""
    words = [sys.executable, "-c", _MEASURED, *map(str, arguments), "--json"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    seconds, peak_kb = map(float, done.stderr.split()[-2:])
    return json.loads(done.stdout), seconds, peak_kb / 1000


def build_month(folder: Path, slots: int = MONTH_SLOTS, *settings: str) -> None:
    """Two slots in three are by day, and hold both bands, a mask and a skyline of 360 columns.

    Later days share the first one's files through hard links.
    """
    config = load_config(None, True, ("sim.size=[160, 120]", *SETTINGS, *settings), folder)

    async def record() -> None:
        async with running(config, boot(config, START_UTC_S - SLOT_S + 30)):
            await asyncio.sleep(min(slots * SLOT_S, DAY_S) + SLOT_S / 3)

    logging.getLogger("skyseam").setLevel(logging.ERROR)  # dawn is too dark to find the mirror by, and it says so
    run_fast(record())
    with closing(open_for_writing(folder)) as database, database:
        captures, skips, health = (
            database.execute(f"SELECT * FROM {table} WHERE utc_s > ?", (START_UTC_S - 30,)).fetchall()
            for table in ("captures", "skips", "health")
        )
        site = config.sim.latitude_deg, config.sim.longitude_deg
        for slot in range(DAY_SLOTS, slots):
            # Dawn and dusk move, so a slot repeats the first day's nearest one that was as light or dark as it is.
            is_light = sun_position(START_UTC_S + slot * SLOT_S, *site)[1] >= config.capture.min_sun_elevation_deg
            row = min(captures if is_light else skips, key=lambda row: abs(_slot(row) - slot % DAY_SLOTS))
            moved = _later(row, (slot - _slot(row)) * SLOT_S)
            if is_light:
                _repeat_capture(database, folder, moved | {"number": slot + 1})
            else:
                insert(database, "skips", moved)
        for day in range(1, math.ceil(slots / DAY_SLOTS)):
            for row in health:
                if _slot(row) + day * DAY_SLOTS < slots:
                    insert(database, "health", _later(row, day * DAY_S))
        later_s = max(slots * SLOT_S - DAY_S, 0)
        database.execute(
            "UPDATE runs SET last_utc_s = last_utc_s + ?, last_monotonic_s = last_monotonic_s + ?", (later_s, later_s)
        )


def _slot(row: sqlite3.Row) -> int:
    return round((row["utc_s"] - START_UTC_S) / SLOT_S)


def _later(row: sqlite3.Row, seconds: float) -> dict:
    return {**row, **{name: row[name] + seconds for name in ("utc_s", "monotonic_s")}}


def _repeat_capture(database: sqlite3.Connection, folder: Path, row: dict) -> None:
    original = row.pop("id")
    capture = insert(database, "captures", row).lastrowid
    for skyline in database.execute("SELECT * FROM skylines WHERE edition = 'original' AND capture = ?", (original,)):
        insert(database, "skylines", {**skyline, "capture": capture})
    day, time = time_in_name(row["utc_s"]).split("T")
    for file in database.execute("SELECT * FROM files WHERE capture = ?", (original,)).fetchall():
        _, token, _, ending = Path(file["path"]).name.split("-", 3)
        path = f"captures/{day}/{time}-{token}-{row['number']:06}-{ending}"
        (folder / path).parent.mkdir(exist_ok=True)
        os.link(folder / file["path"], folder / path)
        insert(database, "files", {**file, "id": None, "path": path, "capture": capture})
