"""A month of the real daemon on the simulated rig, with random faults, kills and power cuts: `make soak`."""

import asyncio
import logging
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from skyseam.device.config.load import load_config
from skyseam.device.daemon.core import Daemon
from skyseam.device.daemon.simulated_time import boot, running
from skyseam.drivers.sim.faults import KINDS, Fault, Faults
from skyseam.drivers.sim.time import run_fast
from skyseam.services.store.reader import DataFolder
from skyseam.services.store.slots import STORED, SUN_TOO_LOW, UNEXPLAINED
from skyseam.services.store.verify import check_catalogue, check_files

START_UTC_S = 1_780_290_000  # 2026-06-01T05:00Z, a slot's mark
SLOT_S = 300
SETTINGS = (
    "sim.size=[128, 96]",
    "sim.weather=changing",
    "sim.fix_interval_s=30",
    "gps.outside.silence_s=45",
    "gps.inside.silence_s=45",
    "panel.driver=none",
    "storage.reserve_mb=0",
)
SPOIL_A_CAPTURE = ("uv", "green", "disk", "scheduler", "skyline")
REPORTED_AS = {"power": "board", "heat": "board", "space": "disk"}
KNOWN_ONLY_AT_A_CAPTURE = ("skyline", "space", "optics")
MOST_GROWTH_MB = 15.0


@dataclass
class Findings:
    faults: int
    restarts: int
    outcomes: Counter[str] = field(default_factory=Counter)
    memory_mb: list[float] = field(default_factory=list)  # at the end of each slot
    open_files: list[int] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def soak(
    folder: Path, slots: int, faults: int, restarts: int, seed: int, progress: Callable[[range], Iterable[int]] = iter
) -> Findings:
    rng, findings = random.Random(seed), Findings(faults, restarts)
    kinds = [(part, kind) for part, each in KINDS.items() if part not in ("forward", "places") for kind in each]
    timetable = []
    for index in range(faults):
        start_s = START_UTC_S + rng.uniform(3, slots - 15) * SLOT_S
        timetable.append(Fault(*kinds[index % len(kinds)], start_s, start_s + rng.uniform(20, 8 * SLOT_S)))
    down: list[tuple[float, float]] = []
    stops = sorted(rng.sample(range(6, slots - 6, 6), restarts))
    run_fast(
        _live(folder, Faults(tuple(timetable)), [*stops, slots], rng, findings, down, iter(progress(range(slots))))
    )
    _audit(folder, slots, timetable, down, findings)
    return findings


async def _live(folder, faults, stops, rng, findings, down, ticks) -> None:
    config, loop = load_config(None, True, SETTINGS, folder), asyncio.get_running_loop()

    def now_s() -> float:
        return START_UTC_S - 150 + loop.time()

    for stop in stops:
        # With no RTC, a board wakes with the time that it last saved.
        clock_error_s = rng.choice([0, -rng.uniform(0, 86_400)]) if down else 0
        is_killed = stop != stops[-1] and rng.random() < 0.7
        async with running(config, boot(config, now_s(), faults, clock_error_s), is_killed) as daemon:
            while (slot := int((now_s() - START_UTC_S + 1.5) // SLOT_S)) < stop:
                await asyncio.sleep(START_UTC_S + (slot + 1) * SLOT_S - 1 - now_s())
                _observe(daemon, faults, now_s(), findings)
                next(ticks, None)
            await asyncio.sleep(rng.uniform(0, SLOT_S) * (stop != stops[-1]))
        stopped_s = now_s()
        await asyncio.sleep(rng.uniform(1, 3 * SLOT_S))
        down.append((stopped_s, now_s()))


def _observe(daemon: Daemon, faults: Faults, now_s: float, findings: Findings) -> None:
    """As a slot ends, only faults that lasted into it may still be open."""
    lasted = {each.part for each in faults.timetable if each.start_utc_s < now_s and each.end_utc_s > now_s - SLOT_S}
    for part, event in daemon.events.open.items():
        if REPORTED_AS.get(part, part) not in lasted and part not in KNOWN_ONLY_AT_A_CAPTURE:
            findings.failures.append(f"at {now_s - START_UTC_S:.0f} s, {part} had not recovered: {event.message}")
    findings.memory_mb.append(int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6)
    findings.open_files.append(len(list(Path("/proc/self/fd").iterdir())))


def _audit(folder: Path, slots: int, timetable: list[Fault], down: list[tuple[float, float]], found: Findings) -> None:
    found.failures += [*check_catalogue(folder), *filter(None, check_files(folder))]
    with DataFolder(folder) as data:
        stretches, captures = data.completeness(), data.captures()
        runs = data.database.execute("SELECT * FROM runs").fetchall()
    for stretch in stretches:
        found.outcomes[stretch.outcome] += stretch.slots
    if found.outcomes.total() != slots or found.outcomes[UNEXPLAINED]:
        found.failures.append(f"{slots} slots passed, and these are on record: {dict(found.outcomes)}")

    excuses = [(each.start_utc_s - 60, each.end_utc_s) for each in timetable if each.part in SPOIL_A_CAPTURE]
    # Until GPS gives the time, slots are on the wrong marks. A kill takes along what a failed disk had left in memory.
    excuses += [(stopped_s - 2, started_s + SLOT_S) for stopped_s, started_s in down]
    excuses += [(each.start_utc_s, each.end_utc_s + SLOT_S) for each in timetable if each.part == "outside"]
    excuses += [(run["last_utc_s"], run["last_utc_s"] + 9 * SLOT_S) for run in runs if run["ending"] != "stopped"]
    whole = {int((each.utc_s + 3) // SLOT_S) for each in captures if len(each.bands) == 2 and each.calibration}
    for stretch in stretches:
        for slot in range(int(stretch.first_utc_s // SLOT_S), int(stretch.last_utc_s // SLOT_S) + 1):
            is_excused = any(start_s <= slot * SLOT_S <= end_s for start_s, end_s in excuses)
            if not (is_excused or stretch.outcome == SUN_TOO_LOW or (stretch.outcome == STORED and slot in whole)):
                found.failures.append(f"slot {slot - START_UTC_S // SLOT_S} had no fault, yet: {stretch.outcome}")

    settled = len(found.memory_mb) // 4
    if (growth_mb := max(found.memory_mb[settled:]) - max(found.memory_mb[:settled])) > MOST_GROWTH_MB:
        found.failures.append(f"memory grew by {growth_mb:.0f} MB")
    if max(found.open_files[settled:]) > max(found.open_files[:settled]):
        found.failures.append(f"open files grew to {max(found.open_files)}")


def main() -> int:
    logging.getLogger("skyseam").addHandler(logging.NullHandler())
    with tempfile.TemporaryDirectory() as scratch:
        found = soak(
            Path(scratch), 8640, 300, 60, seed=1, progress=lambda slots: tqdm(slots, unit=" slots", disable=None)
        )
    print(f"{found.outcomes.total()} slots, {found.faults} faults, {found.restarts} restarts")
    for outcome, count in found.outcomes.most_common():
        print(f"{count:6}  {outcome}")
    for name, values in (("memory, MB", found.memory_mb), ("open files", found.open_files)):
        weeks = (max(values[start : start + len(values) // 4]) for start in range(0, len(values) - 4, len(values) // 4))
        print(f"{name}, the most in each quarter:", *(f"{each:.0f}" for each in weeks))
    print(*found.failures or ["passed"], sep="\n")
    return bool(found.failures)


if __name__ == "__main__":
    sys.exit(main())
