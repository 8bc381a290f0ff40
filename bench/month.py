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

from skyseam.device.config.load import load_config
from skyseam.device.daemon.simulated_time import boot, running
from skyseam.drivers.sim.time import run_fast
from skyseam.services.store.catalogue import insert, open_for_writing

START_UTC_S = 1_780_272_000.0  # 1 June 2026, 00:00
SLOT_S, DAY_S = 300, 86_400
MONTH_SLOTS = 8640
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
    end_utc_s = START_UTC_S + (slots - 0.5) * SLOT_S
    with closing(open_for_writing(folder)) as database, database:
        first_day = {
            table: database.execute(f"SELECT * FROM {table} WHERE utc_s > ?", (START_UTC_S - 30,)).fetchall()
            for table in ("captures", "skips", "health")
        }
        for day in range(1, math.ceil(slots * SLOT_S / DAY_S)):
            for table, rows in first_day.items():
                for row in rows:
                    if row["utc_s"] + day * DAY_S < end_utc_s:
                        _repeat(database, folder, table, dict(row), day)
        later_s = max(slots * SLOT_S - DAY_S, 0)
        database.execute(
            "UPDATE runs SET last_utc_s = last_utc_s + ?, last_monotonic_s = last_monotonic_s + ?", (later_s, later_s)
        )


def _repeat(database: sqlite3.Connection, folder: Path, table: str, row: dict, day: int) -> None:
    row |= {name: row[name] + day * DAY_S for name in ("utc_s", "monotonic_s")}
    if table != "captures":
        insert(database, table, row)
        return
    original = row.pop("id")
    capture = insert(database, table, row | {"number": row["number"] + day * DAY_S}).lastrowid
    for skyline in database.execute("SELECT * FROM skylines WHERE edition = 'original' AND capture = ?", (original,)):
        insert(database, "skylines", {**skyline, "capture": capture})
    for file in database.execute("SELECT * FROM files WHERE capture = ?", (original,)).fetchall():
        path = f"captures/repeat-{day:03}/{Path(file['path']).name}"
        (folder / path).parent.mkdir(exist_ok=True)
        os.link(folder / file["path"], folder / path)
        insert(database, "files", {**file, "id": None, "path": path, "capture": capture})
