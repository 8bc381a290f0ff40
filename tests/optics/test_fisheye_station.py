"""One colour camera under a fisheye, through the real daemon on the simulator."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from recordings import record, simulated_config

from skyseam.base.arrays import angles_deg, direction, wrap_deg
from skyseam.base.errors import InputError
from skyseam.drivers.sim.grid import Grid
from skyseam.services.horizon import find_horizon
from skyseam.services.optics import Attitude, Calibration, Fisheye, Lens, fit_landmarks
from skyseam.services.recording import DataFolder

LENS = "optics.lens=equisolid", "optics.fov_deg=190"
RIG = "sim.size=[320, 240]", "sim.north_deg=70", "sim.tilt_deg=2", "sim.tilt_azimuth_deg=200", "sim.weather=clear"
SLOTS = "capture.interval_s=3600", "sim.fix_interval_s=300", "gps.outside.silence_s=900", "gps.inside.driver=none"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fisheye") / "data"
    return folder, record(folder, "2026-06-21T06:50:00Z", 8.5 * 3600, *LENS, *RIG, *SLOTS)


@pytest.fixture
def station(recorded, tmp_path):
    return shutil.copytree(recorded[0], tmp_path / "data"), recorded[1]


def test_from_slots_to_a_true_horizon_and_a_report(cli, station, tmp_path):
    folder, simulation = station
    with DataFolder(folder) as data:
        assert [capture.bands for capture in data.captures()] == [("uv",)] * 9
        found = data.calibration(data.captures()[-1].calibration).mirror
    circle = *simulation.rig.centre_px, simulation.rig.outer_radius_px
    assert (found.centre_x, found.centre_y, found.outer_px) == pytest.approx(circle, abs=0.8)

    north = cli.json("calibrate", "sun", "--data", folder)
    assert (north["north_deg"], north["tilt_deg"]) == pytest.approx((70, 2), abs=0.4)
    edition = cli.json("reprocess", folder, "--calibration", folder / "calibration.npz")["edition"]
    with DataFolder(folder, edition) as data:
        horizon = find_horizon(data)
    assert horizon.north == "true"
    assert np.nanmedian(abs(horizon.elevation_deg - simulation.world.skyline_deg(len(horizon.at_least)))) < 0.7
    grid = Grid(180, 720, 90, 0)
    weights = np.sin(np.radians(2 * grid.elevations_deg))
    truth = np.average(simulation.world.sky_fraction(grid).mean(axis=1), weights=weights)
    assert horizon.sky_view_factor == pytest.approx(truth, abs=0.01)
    assert horizon.dome.seen[:300].all()
    cli("report", folder, "--edition", edition, "--out", tmp_path / "report.html")
    assert f"{horizon.sky_view_factor:.3f}" in (tmp_path / "report.html").read_text()


def test_landmarks_work_at_home_from_a_stored_capture(cli, station):
    folder, simulation = station
    assert cli.json("calibrate", "landmark", "--data", folder)["wrote"] == [str(folder / "calibration-landmark.png")]
    marks = [word for azimuth in (20, 140) for word in ("--mark", *simulation.rig.pixel_of(azimuth, 3.0), azimuth)]
    summary = cli.json("calibrate", "landmark", "--data", folder, *marks)
    assert (summary["north_deg"], summary["simulated"]) == (pytest.approx(70, abs=0.5), True)
    assert Calibration.load(folder / "calibration.npz").mirror.lens == Lens("equisolid", 190)


def test_the_guide_calibrates_one_colour_camera(cli, tmp_path):
    settings = [
        word
        for setting in (*LENS, "sim.size=[280, 210]", "sim.start=2026-06-21T11:00:00Z")
        for word in ("--set", setting)
    ]
    summary = cli.json("calibrate", "--simulate", *settings, "--out", tmp_path / "c.npz")
    assert summary["lens"]["radii_px"] == pytest.approx([0, 98.7], abs=0.8)
    assert not {"mirror", "register"} & set(summary)


def test_landmarks_with_elevations_give_the_tilt():
    fisheye, truth = Fisheye(300, 200, 190, Lens("equisolid", 190)), Attitude(110, 3, 250)
    azimuth_deg, elevation_deg = np.array([10.0, 100, 230, 300]), np.array([4.0, 12, 2, 7])
    x, y = fisheye.to_pixels(*angles_deg(direction(azimuth_deg, elevation_deg) @ truth.rig_to_world()))
    elevation_deg[-1] = np.nan
    found = fit_landmarks(np.column_stack([x, y, azimuth_deg, elevation_deg]), fisheye, None).attitude
    assert wrap_deg(
        np.array([found.north_deg, found.tilt_deg, found.tilt_azimuth_deg]) - (110, 3, 250)
    ) == pytest.approx(0, abs=1e-3)


def test_a_released_calibration_keeps_its_id_and_is_no_fisheyes(tmp_path):
    (path,) = (Path(__file__).parents[1] / "store/format-1/calibrations").glob("*.npz")
    assert Calibration.load(path).for_lens(None).id == path.stem
    with pytest.raises(InputError, match="for a mirror"):
        Calibration.load(path).for_lens(Lens())
    with pytest.raises(InputError, match="should be mirror, equidistant"):
        simulated_config(tmp_path, "optics.lens=wide")
