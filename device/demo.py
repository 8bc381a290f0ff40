"""The demo's two recordings, and how far each is from the simulator's truth."""

import asyncio
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from skyseam.base.arrays import Array, wrap_deg
from skyseam.device.config.load import build_config
from skyseam.device.daemon.simulated_time import boot, running
from skyseam.device.simulation import Simulation
from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.time import run_fast
from skyseam.services.bearing import Bearings, alignment_figure, folder_tracks
from skyseam.services.bearing.align import align
from skyseam.services.files import save_figure, write_image
from skyseam.services.recording import DataFolder
from skyseam.services.skyline import CONFIDENT, Skyline, draw_skyline

NOON_UTC_S = datetime(2026, 8, 20, 11, 30, tzinfo=UTC).timestamp()  # by the sun, at the simulator's default site
MORNING_UTC_S = NOON_UTC_S - 3 * 3600
FLIGHT_S = 1250.0
STEP_S = 60.0
AIRBORNE_MPS = 30.0
STATION = ("sim.size=[728, 544]", "sim.fix_interval_s=60", "gps.outside.silence_s=150", "gps.inside.silence_s=150")

Progress = Callable[[Iterable[int], str], Iterable[int]]


def station_day(out: Path, hours: float, progress: Progress) -> dict[str, Any]:
    """Records out/station, and draws a capture of the late morning beside its true mask."""
    world = _record(out / "station", STATION, NOON_UTC_S - 1800 * hours - 200, 3600 * hours, progress).world
    with DataFolder(out / "station") as folder:
        skylines = folder.skylines()
        sure = np.flatnonzero(~skylines.flagged)
        row = sure[np.abs(skylines.utc_s[sure] - MORNING_UTC_S).argmin()]
        capture = folder.capture(int(skylines.capture[row]))
        panorama, mask = folder.panorama(capture), folder.mask(capture)
        skyline = Skyline(mask, skylines.elevation_deg[row], skylines.confidence[row], skylines.at_least[row])
        write_image(out / "skyline.png", draw_skyline(panorama, skyline))
        true_sky = world.sky_mask(Grid(*mask.shape))
        write_image(out / "true-sky.png", true_sky.astype(np.uint8) * 255)
        captures = [folder.capture(int(number)) for number in skylines.capture[sure]]
        right = [(folder.mask(each) == true_sky)[panorama.valid].mean() for each in captures]
        skipped = sum(stretch.slots for stretch in folder.completeness()) - len(folder.captures())
    error_deg = (skylines.elevation_deg - world.skyline_deg(len(skylines.azimuth_deg)))[sure]
    confident = skylines.confidence[sure] >= CONFIDENT
    return {
        "skylines": len(skylines.utc_s),
        "flagged": len(skylines.utc_s) - len(sure),
        "slots_skipped": skipped,
        "pixels_right_percent": 100 * np.mean(right),
        "skyline_median_error_deg": np.nanmedian(np.abs(error_deg)),
        "confident_columns_percent": 100 * confident.mean(),
        "confident_rms_error_deg": _rms(error_deg[confident]),
        "picture": out / "skyline.png",
    }


def short_flight(out: Path, progress: Progress) -> dict[str, Any]:
    """Records out/flight, and draws its alignment."""
    journey = _record(out / "flight", ["mode=flight"], MORNING_UTC_S, FLIGHT_S, progress).world.journey
    with DataFolder(out / "flight") as folder:
        live = folder.bearings()
    alignment = align(*folder_tracks(out / "flight"))
    save_figure(alignment_figure(alignment), out / "track.png")

    def errors(name: str, bearings: Bearings) -> dict[str, float]:
        truth = journey.pose(bearings.utc_s)
        airborne = truth.speed_mps > AIRBORNE_MPS
        return {
            f"{name}_course_rms_error_deg": _rms(wrap_deg(bearings.course_deg - truth.course_deg)[airborne]),
            f"{name}_heading_rms_error_deg": _rms(wrap_deg(bearings.heading_deg - truth.heading_deg)[airborne]),
        }

    figures = errors("live", live) | errors("aligned", alignment.bearings)
    return {"bearings": len(live.utc_s), **figures, "picture": out / "track.png"}


def _record(
    folder: Path, settings: Iterable[str], start_utc_s: float, seconds: float, progress: Progress
) -> Simulation:
    shared = (f"name=Simulated {folder.name}", "storage.reserve_mb=0", "panel.driver=none")
    config = build_config(None, True, (*shared, *settings), folder)

    async def main() -> Simulation:
        simulation = boot(config, start_utc_s)
        async with running(config, simulation):
            for _ in progress(range(round(seconds / STEP_S)), f"{folder.name} minutes"):
                await asyncio.sleep(STEP_S)
        return simulation

    return run_fast(main())


def _rms(errors: Array) -> float:
    return float(np.sqrt(np.nanmean(errors**2)))
