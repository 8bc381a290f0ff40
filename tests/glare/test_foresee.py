import csv
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from glare_scenes import AUGUST_S, GULF
from hypothesis import given
from hypothesis import strategies as st

from skyseam.base.arrays import direction, wrap_deg
from skyseam.services.glare import glint
from skyseam.services.glare.foresee import Mount, Views, foresee, glare_ahead, glare_level, mounted_views

NOON_S = AUGUST_S + 16.28 * 3600  # the sun is due south, 57 degrees up
SIDES = [Mount("left", 270, 30, 60, 40), Mount("right", 90, 30, 60, 40)]
INTO_THE_SUN = Views(180, 30, 180, 30, 60, 40)
HEADER = "time,lat,lon,camera_azimuth_deg,camera_depression_deg,hfov_deg,vfov_deg"
angles = st.floats(0, 360)


def test_water_reflects_two_percent_head_on_and_everything_at_grazing():
    head_on, at_60_deg, grazing = glint.fresnel(np.array([1.0, 0.5, 0.0]))
    assert (head_on, at_60_deg, grazing) == pytest.approx(((0.34 / 2.34) ** 2, 0.061, 1.0), abs=1e-3)


@pytest.mark.parametrize("sun_elevation_deg", [40, 70])
def test_glint_carries_the_light_that_random_facets_reflect(sun_elevation_deg):
    rng, sun = np.random.default_rng(0), direction(70.0, sun_elevation_deg)
    along, across = glint.slope_variances(np.array(7.0), np.array(True))
    assert (along, across) == pytest.approx((0.0221, 0.0164), abs=1e-4)
    normals = np.column_stack([rng.normal(0, np.sqrt([along, across]), (200_000, 2)), np.ones(200_000)])
    caught = normals @ sun
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    leaving = 2 * (normals @ sun)[:, None] * normals - sun
    in_patch = (leaving[:, 2] > 0.5) & (leaving[:, 1] < -0.2)
    by_facets = np.mean(caught * glint.fresnel(normals @ sun) * in_patch)

    azimuth_deg, elevation_deg = np.meshgrid(np.arange(0.25, 360, 0.5), np.arange(30.25, 90, 0.5))
    rays = direction(azimuth_deg, elevation_deg)
    radiance = glint.glint_radiance(tuple(sun), tuple(-np.moveaxis(rays, -1, 0)), along, across)
    solid_angle = np.radians(0.5) ** 2 * np.cos(np.radians(elevation_deg))
    assert np.sum(radiance * rays[..., 2] * solid_angle * (rays[..., 1] < -0.2)) == pytest.approx(by_facets, rel=0.03)


def test_grades_fall_as_the_camera_turns_from_the_sun():
    turning = foresee(replace(INTO_THE_SUN, camera_azimuth_deg=np.array([180, 225, 300, 0])))
    assert turning.grade.tolist() == ["severe", "intermediate", "none", "none"]


def test_wind_spreads_the_glint_most_along_its_own_line():
    short_of_the_mirror_image = Views(180, 70, 180, 25, 10, 10)
    calm, across, along = (
        glare_level(replace(short_of_the_mirror_image, wind_mps=speed, wind_from_deg=direction_deg))
        for speed, direction_deg in ((1, 0), (7, 90), (7, 0))
    )
    assert calm < 0.01 < across < along / 1.5


def test_cloud_night_and_a_view_of_the_sky_have_no_glare():
    assert glare_level(replace(INTO_THE_SUN, cloud_cover=0.75)) == pytest.approx(glare_level(INTO_THE_SUN) / 4)
    assert glare_level(replace(INTO_THE_SUN, sun_elevation_deg=-2)) == 0
    assert glare_level(replace(INTO_THE_SUN, camera_depression_deg=-25)) == 0


def test_a_low_suns_narrow_path_is_seen_wherever_it_falls_in_a_wide_frame():
    levels = glare_level(Views(np.linspace(-25, 25, 101), 6, 0, 2, 70, 20, wind_mps=3))
    assert levels.min() > 0.5 * levels.max() > 0.03


@given(angles, st.floats(-10, 90), angles, st.floats(-90, 90), st.floats(1, 179), angles, st.floats(0, 60), angles)
def test_level_is_a_share_and_turning_the_whole_world_changes_nothing(sun, up, camera, down, fov, roll, wind, turn):
    level = glare_level(Views(sun, up, camera, down, fov, fov, roll, wind, 0))
    assert 0 <= level <= 1
    assert glare_level(Views(sun + turn, up, camera + turn, down, fov, fov, roll, wind, turn)) == pytest.approx(
        level, abs=0.03
    )


def test_a_right_bank_lowers_the_right_camera_and_rolls_the_nose_camera():
    mounts = [*SIDES, Mount("nose", 0, 0, 60, 40), Mount("belly", 0, 90, 60, 40)]
    views = mounted_views((0, 45), 10, mounts, bank_deg=20)
    assert views.camera_depression_deg == pytest.approx([10, 50, 0, 70])
    assert wrap_deg(views.camera_azimuth_deg - [280, 100, 10, 280]) == pytest.approx(0, abs=1e-6)
    assert np.abs(views.camera_roll_deg) == pytest.approx([0, 0, 20, 90], abs=1e-6)
    assert views.camera_roll_deg[2] > 0


def test_a_positive_roll_puts_the_sea_on_the_right_of_the_frame():
    left, right = glare_level(Views(np.array([-25, 25]), 15, 0, 0, 60, 10, camera_roll_deg=30))
    assert right > 10 * left


def test_scalars_and_arrays_agree_and_an_unknown_heading_is_unknown():
    many = glare_ahead(NOON_S, *GULF, np.array([90, 270, np.nan]), SIDES)
    assert [[grade != "none" for grade in row] for row in many.grade[:2]] == [[False, True], [True, False]]
    assert many.grade[2].tolist() == ["", ""] and np.isnan(many.level[2]).all()
    assert glare_ahead(NOON_S, *GULF, 90.0, SIDES).level == pytest.approx(many.level[0])
    assert glare_ahead(np.nan, np.nan, np.nan, 90.0, SIDES).grade.tolist() == ["", ""]
    assert glare_ahead(NOON_S, *GULF, 90.0, []).level.shape == (0,)


def test_the_device_side_imports_no_heavy_library():
    heavy = "{'sklearn', 'scipy', 'cv2', 'matplotlib'}"
    script = f"import sys, skyseam.services.glare.model; sys.exit(bool({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def predicted(cli, folder, text, *options):
    (folder / "in.csv").write_text(text)
    cli("glare", "predict", folder / "in.csv", "--out", folder / "out.csv", *options)
    return list(csv.DictReader((folder / "out.csv").read_text().splitlines()))


def test_predict_keeps_every_row_in_order(cli, tmp_path):
    lines = [f"2026-08-14T16:17:00Z,47.5,-63,{azimuth},50,60,40" for azimuth in (180, 0, "")]
    text = "\n".join([HEADER, *lines])
    rows = predicted(cli, tmp_path, text)
    assert [row["glare"] for row in rows] == ["severe", "none", ""]
    assert float(rows[0]["sun_elevation_deg"]) == pytest.approx(56.7, abs=0.1)
    assert predicted(cli, tmp_path, text, "--cloud", 1)[0]["glare"] == "none"
    assert predicted(cli, tmp_path, HEADER) == []


def test_predict_gives_bearings_a_row_for_each_camera(cli, tmp_path):
    mount = '[[mounts]]\nname = "{}"\nazimuth_deg = {}\ndepression_deg = 50\n'
    (tmp_path / "c.toml").write_text(mount.format("port", 270) + mount.format("starboard", 90))
    text = f"time,lat,lon,course_deg,heading_deg,bank_deg\n{NOON_S},47.5,-63,0,90,\n{NOON_S + 1},47.5,-63,0,270,0"
    rows = predicted(cli, tmp_path, text, "--config", tmp_path / "c.toml")
    assert [(row["camera"], row["glare"]) for row in rows] == [
        ("port", "none"),
        ("starboard", "severe"),
        ("port", "severe"),
        ("starboard", "none"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}\n{NOON_S},147.5,-63,0,5,60,40", "line 2: lat"),
        (f"{HEADER}\n{NOON_S},47.5,-63,0,5,0,40", "line 2: hfov_deg '0'"),
        (f"{HEADER},cloud_cover\n{NOON_S},47.5,-63,0,5,60,40,75", "cloud_cover '75' is not within 0 to 1"),
        (f"time,lat,lon,camera_azimuth_deg\n{NOON_S},47.5,-63,0", "no column named camera_depression_deg"),
    ],
)
def test_predict_names_what_is_wrong_and_writes_nothing(cli, tmp_path, text, message):
    (tmp_path / "in.csv").write_text(text)
    assert message in cli.error("glare", "predict", tmp_path / "in.csv", "--out", tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(("camera", "azimuth_deg", "status"), [("right", 100, 0), ("right", 55, 1), ("port", 280, 1)])
def test_bearings_of_other_cameras_are_not_judged_by_the_default_ones(cli, tmp_path, camera, azimuth_deg, status):
    text = f"time,lat,lon,heading_deg,{camera}_azimuth_deg\n2026-06-21T10:00Z,52,8,10,{azimuth_deg}\n"
    (bearings := tmp_path / "bearings.csv").write_text(text)
    done = cli("glare", "predict", bearings, "--out", tmp_path / "glare.csv", status=status)
    assert ("--config" in done.stderr) == bool(status)
