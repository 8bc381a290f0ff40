"""The demo's two recordings, and how far each is from the simulator's truth."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg, known_median, wrap_deg
from skyseam.device.config.load import build_config
from skyseam.device.daemon.simulated_time import boot, running
from skyseam.device.simulation import Simulation
from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.time import run_fast
from skyseam.drivers.sim.world import TRUTH_STEP_DEG, World
from skyseam.services.bearing import Bearings, alignment_figure, folder_tracks
from skyseam.services.bearing.align import align
from skyseam.services.files import save_figure, write_image, write_table
from skyseam.services.recording import DataFolder
from skyseam.services.skyline import CONFIDENT, Skyline, draw_skyline

NOON_UTC_S = datetime(2026, 8, 20, 11, 30, tzinfo=UTC).timestamp()  # by the sun, at the simulator's default site
MORNING_UTC_S = NOON_UTC_S - 3 * 3600
FLIGHT_S = 1250.0
STEP_S = 60.0
AIRBORNE_MPS = 30.0
STATION = ("sim.size=[728, 544]", "sim.fix_interval_s=60", "gps.outside.silence_s=150", "gps.inside.silence_s=150")
COLUMNS = 720  # as the station's skylines have
LEVEL_TRUTH = Grid(600, 2160, top_deg=62, bottom_deg=-38)  # all that the mirror sees at any tilt

Progress = Callable[[Iterable[int], str], Iterable[int]]


def station_days(out: Path, hours: float, settings: Iterable[str], progress: Progress) -> dict[str, Any]:
    """Records out/station from before its first noon, and draws a capture of the late morning beside its true mask.

    Nothing is calibrated yet, so the figures and true-sky.png are in the rig's own frame. true-horizon.csv is level
    and from true north.
    """
    start_utc_s = NOON_UTC_S - 1800 * min(hours, 24) - 200
    simulation = _record(out / "station", (*STATION, *settings), start_utc_s, 3600 * hours, progress)
    azimuth_deg, elevation_deg = column_azimuths_deg(COLUMNS), simulation.world.skyline_deg(COLUMNS)
    write_table(out / "true-horizon.csv", {"azimuth_deg": azimuth_deg, "elevation_deg": elevation_deg})
    with DataFolder(out / "station") as folder:
        skylines = folder.skylines()
        sure = np.flatnonzero(~skylines.flagged)
        counts = {
            "skylines": len(skylines.utc_s),
            "flagged": len(skylines.utc_s) - len(sure),
            "slots_skipped": sum(stretch.slots for stretch in folder.completeness()) - len(folder.captures()),
        }
        if not len(sure):
            return counts
        row = sure[np.abs(skylines.utc_s[sure] - MORNING_UTC_S).argmin()]
        capture = folder.capture(int(skylines.capture[row]))
        panorama, mask = folder.panorama(capture), folder.mask(capture)
        skyline = Skyline(mask, skylines.elevation_deg[row], skylines.confidence[row], skylines.at_least[row])
        write_image(out / "skyline.png", draw_skyline(panorama, skyline))
        true_sky, true_skyline_deg = _truth_as_seen(simulation.world, simulation.rig, Grid(*mask.shape))
        write_image(out / "true-sky.png", true_sky.astype(np.uint8) * 255)
        captures = [folder.capture(int(number)) for number in skylines.capture[sure]]
        right = [(folder.mask(each) == true_sky)[panorama.valid].mean() for each in captures]
    error_deg = (skylines.elevation_deg - true_skyline_deg)[sure]
    confident = skylines.confidence[sure] >= CONFIDENT
    return counts | {
        "pixels_right_percent": 100 * np.mean(right),
        "skyline_median_error_deg": known_median(np.abs(error_deg)),
        "confident_columns_percent": 100 * confident.mean(),
        "confident_rms_error_deg": _rms(error_deg[confident]) if confident.any() else None,
        "picture": out / "skyline.png",
    }


def _truth_as_seen(world: World, rig: Rig, grid: Grid) -> tuple[Array, Array]:
    """The sky mask and the skyline of a rig that takes itself to be level, with north up in its image."""
    if not (rig.north_deg or rig.tilt_deg):
        return world.sky_mask(grid), world.skyline_deg(grid.columns)
    level = world.sky_fraction(LEVEL_TRUTH)

    def is_sky(seen: Grid) -> Array:
        directions_deg = rig.true_direction_deg(*np.meshgrid(seen.azimuths_deg, seen.elevations_deg))
        return cv2.remap(level, *LEVEL_TRUTH.locate(*directions_deg), cv2.INTER_LINEAR, None, cv2.BORDER_WRAP) > 0.5

    tall = replace(grid, rows=round(grid.rows * grid.row_deg / TRUTH_STEP_DEG))
    return is_sky(grid), tall.top_deg - is_sky(tall).argmin(axis=0) * tall.row_deg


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
