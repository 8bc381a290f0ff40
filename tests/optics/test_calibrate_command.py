from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from raw_frames import LADDER_S, rms, save_bracket
from recordings import record
from ring_scenes import misregistration_px
from sim_captures import MIDNIGHT_S, Eye, ring_error_px, true_mirror, true_registration

from skyseam.base.arrays import wrap_deg
from skyseam.base.text import iso_time
from skyseam.device.cli import skyseam
from skyseam.device.commands.calibrate.session import Session
from skyseam.drivers.sim.camera import Lens
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.sensor import IMX296
from skyseam.drivers.sim.world import World
from skyseam.services.files.images import read_image, write_image
from skyseam.services.optics.calibration import Calibration
from skyseam.services.store.reader import DataFolder

RIG = Rig(160, 120)
SIMULATED = ("--simulate", "--set", "sim.size=[160, 120]", "--set", "sim.start=2026-04-10T10:00:00Z")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def bracket(folder, band="uv", lens=None, exposures_s=LADDER_S, rig=RIG):
    frames = Eye(band, World(), rig, lens).frames(exposures_s=exposures_s)
    return save_bracket(folder, [frame.pixels for frame in frames], [frame.exposure_s for frame in frames])


def test_the_guide_calibrates_the_simulated_rig_to_its_truth(cli, here):
    summary = cli.json("calibrate", *SIMULATED)
    found = Calibration.load(here / "calibration.npz")
    assert summary["id"] == found.id == cli.json("calibrate", "show", "calibration.npz")["id"]
    assert ring_error_px(found.mirror, true_mirror(RIG)) < 0.5
    assert misregistration_px(found.registration, true_registration(RIG), found.mirror) < 0.25
    for band in ("uv", "green"):
        sensor = found.sensor(band)
        assert found.cameras[band].camera_id == f"sim-{band}"
        assert sensor.hot_pixels.tolist() == np.argwhere(IMX296.dark_rate(band, (120, 160)) > 100).tolist()
        assert (sensor.log_flat - np.log(RIG.flat_field())).std() < 0.008  # its pixels' own gains differ by 0.005
        assert abs(sensor.bend) < 0.01
    eye = Eye("uv", World(), RIG)
    error = eye.hdr(sensor=found.sensor("uv")).log - np.log(eye.camera.true_rate(eye.utc_s) / RIG.flat_field())
    sky = (RIG.open_share("uv") == 1) & (true_mirror(RIG).radii_px(error.shape) > 45)
    assert rms(np.clip(error[sky] - np.median(error[sky]), -0.1, 0.1)) < 0.014  # shot noise alone is 0.011
    for step in ("focus", "dark", "linearity", "flat", "mirror", "struts", "register"):
        assert read_image(here / summary[step]["wrote"][-1]).std() > 10
    assert summary["register"]["residual_px"] < 0.5
    assert "relative" in summary["notes"][0]


def test_the_guide_asks_skips_and_tries_again(here, monkeypatch):
    monkeypatch.setattr(Session, "simulated", False)  # so that it asks, as for real cameras
    night = [*SIMULATED, "--set", "sim.start=2026-04-10T00:00:00Z", "--out", "c.npz"]
    result = CliRunner().invoke(skyseam, ["calibrate", *night], input="n\ny\nn\nn\ny\ny\nn\nn\nn\n")
    assert result.exit_code == 1
    assert result.stderr.count("Try again?") == 2
    assert "Error: mirror: no mirror ring" in result.stderr
    found = Calibration.load(here / "c.npz")
    assert (found.sensor("uv").black_level, found.mirror) == (pytest.approx(60, abs=0.1), None)


def test_every_step_takes_files(cli, here):
    dark = bracket(here / "dark", lens=Lens(capped=True), exposures_s=[0.001, 0.128] * 3)
    assert cli.json("calibrate", "dark", "--uv", dark)["uv"]["black_level"] == pytest.approx(60, abs=0.1)
    uv, green = bracket(here / "uv"), bracket(here / "green", "green")
    assert cli.json("calibrate", "linearity", "--uv", uv)["uv"]["white_level"] == 1019
    flat = bracket(here / "flat", lens=Lens(diffuser=True), exposures_s=[0.016] * 4)
    (flat / "exposures.csv").unlink()
    assert cli.json("calibrate", "flat", "--uv", flat)["uv"]["residual_percent"] < 1
    cli("fuse", green, "--out", "green.tif")
    assert cli.json("calibrate", "register", "--uv", uv, "--green", "green.tif")["flip"]
    assert cli.json("calibrate", "mirror", "--uv", uv)["radii_px"] == pytest.approx([14.4, 56.4], abs=0.3)
    assert cli.json("calibrate", "focus", "--uv", uv)["uv"]["score"] > 80
    found = Calibration.load(here / "calibration.npz")
    assert misregistration_px(found.registration, true_registration(RIG), found.mirror) < 0.25


def test_landmarks_give_north_and_a_moved_mirror_takes_it_away(cli, here):
    rig = replace(RIG, north_deg=100, clockwise=False)
    uv = bracket(here / "uv", rig=rig)
    marks = [word for azimuth in (20, 110) for word in ("--mark", *map(float, rig.pixel_of(azimuth, 10.0)), azimuth)]
    summary = cli.json("calibrate", "landmark", "--uv", uv, *marks)
    assert (summary["north_deg"], summary["handedness"]) == (pytest.approx(100, abs=0.3), "anticlockwise")
    assert summary["tilt_deg"] is None
    assert cli.json("calibrate", "mirror", "--uv", uv)["handedness"] == "anticlockwise"
    assert Calibration.load(here / "calibration.npz").north_known
    moved = bracket(here / "moved", rig=replace(rig, off_centre=(-0.02, 0)))
    assert cli.json("calibrate", "mirror", "--uv", moved)["to_redo"] == ["north"]
    assert not Calibration.load(here / "calibration.npz").north_known


def test_a_painted_mask_is_taken_as_it_is(cli, here):
    mask = np.zeros((120, 160), np.uint8)
    mask[:60, 78:84] = 255
    write_image(here / "mask.png", mask)
    write_image(here / "inverted.png", 255 - mask)
    assert "Paint the struts white" in cli.error("calibrate", "struts", *SIMULATED, "--mask", "inverted.png")
    cli("calibrate", "struts", *SIMULATED, "--mask", "mask.png")
    np.testing.assert_array_equal(Calibration.load(here / "calibration.npz").struts, mask > 0)


def test_the_sun_in_a_data_folder_gives_the_daemon_true_north(cli, here):
    settings = ("sim.weather=clear", "capture.interval_s=600", "gps.inside.driver=none")
    record(here / "data", "2026-04-10T08:00Z", 3 * 3600, *settings)
    summary = cli.json("calibrate", "sun", "--data", "data")
    assert abs(wrap_deg(summary["north_deg"])) < 0.3
    assert summary["tilt_deg"] < 0.3
    assert summary["simulated"]
    record(here / "data", "2026-04-11T09:59Z", 120, *settings)
    with DataFolder(here / "data") as folder:
        first, *_, last = folder.each_skyline()
    assert (first.north_known, last.north_known, last.calibration) == (False, True, summary["id"])
    assert "no_green" not in last.flags


def test_the_sun_in_listed_images_gives_north(cli, here):
    eye, rows = Eye("uv", World(weather="clear"), replace(RIG, north_deg=30)), ["file,time"]
    for hour in range(7, 17):
        write_image(here / f"{hour}.tif", eye.hdr(hour).log)
        rows.append(f"{hour}.tif,{iso_time(MIDNIGHT_S + 3600 * hour)}")
    (here / "day.csv").write_text("\n".join(rows))
    summary = cli.json("calibrate", "sun", "--images", "day.csv", "--site", 52.04, 8.49)
    assert summary["north_deg"] == pytest.approx(330, abs=0.3)


def test_a_calibration_of_another_size_is_left_alone(cli, here):
    cli("calibrate", "mirror", *SIMULATED)
    before = (here / "calibration.npz").read_bytes()
    assert "160x120 pixels, not 128x96" in cli.error("calibrate", "mirror", *SIMULATED, "--set", "sim.size=[128, 96]")
    assert (here / "calibration.npz").read_bytes() == before


def test_bad_input_is_explained_and_writes_nothing(cli, here):
    uv = bracket(here / "uv")
    (here / "notes.npz").write_text("not a calibration")
    before = sorted(here.rglob("*"))
    assert "two at the shortest" in cli.error("calibrate", "dark", "--uv", uv)
    assert "exposures.csv" in cli.error("calibrate", "dark", "--uv", uv / "00.png")
    assert "--black-level" in cli.error("calibrate", "flat", "--uv", uv / "05.png")
    assert "--green" in cli.error("calibrate", "register", "--uv", uv)
    assert "notes.npz" in cli.error("calibrate", "mirror", "--uv", uv, "--out", "notes.npz")
    assert "among the input images" in cli.error(
        "calibrate", "mirror", "--uv", uv, "--picture", uv / "00.png", status=2
    )
    assert "no calibration yet" in cli.error("calibrate", "show", "--data", here / "none")
    assert sorted(here.rglob("*")) == before
