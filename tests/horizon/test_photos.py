import csv
import json
from datetime import UTC, datetime

import cv2
import numpy as np
import pandas as pd
import pvlib
import pytest
from photo_scenes import SITE, above_ridge, crop_tags, fisheye_rays, paint, ridge_deg, save, sphere_rays

from skyseam.base.arrays import wrap_deg
from skyseam.services.horizon import PhotoChoices, PhotoJob, combine_photos, group_spots, sun_hours
from skyseam.services.horizon.canopy import canopy_indices, gap_fractions
from skyseam.services.horizon.dome import ELEVATIONS_DEG, SHAPE, Dome
from skyseam.services.horizon.panel import panel_losses
from skyseam.services.horizon.photo import refuse_rooms
from skyseam.services.horizon.sunshine import sun_flecks
from skyseam.services.optics import Lens
from skyseam.services.skyline import Default

MORNING = {"taken": "2026:05:17 09:20:00", "zone": "+02:00"}
_sun = pvlib.solarposition.get_solarposition(datetime(2026, 5, 17, 7, 20, tzinfo=UTC), *SITE).iloc[0]
SUN_DEG = _sun.azimuth, _sun.apparent_elevation


def measure(path, **choices):
    return PhotoJob(PhotoChoices(**choices), Default())(path)


def error_deg(found):
    """The 90th percentile, over the azimuths that are known."""
    return np.nanpercentile(abs(found.elevation_deg - ridge_deg(found.azimuth_deg)), 90)


def with_mask(path, is_sky=above_ridge, heading_deg=0.0, **tags):
    """A sphere, and its true mask in the folder `masks` beside its own."""
    picture, sky = paint(sphere_rays(heading_deg), is_sky)
    for folder in (path.parent, masks := path.parent.parent / "masks"):
        folder.mkdir(exist_ok=True)
    cv2.imwrite(str(masks / f"{path.stem}.mask.png"), sky * np.uint8(255))
    return save(path, picture, **tags), masks


def test_a_tilted_cropped_and_shrunk_sphere_gives_every_file(cli, tmp_path):
    pose = {"PoseHeadingDegrees": 285, "PosePitchDegrees": 7.5, "PoseRollDegrees": -9}
    picture = paint(sphere_rays(*pose.values(), width=1080))[0][90:400]
    photo = save(tmp_path / "roof.jpg", picture, **pose, **crop_tags(5400, 0, 450, 5400, 1550))
    summary = cli.json("horizon", photo, "--out", out := tmp_path / "out", "--panel", 30, 180)
    assert (summary["north_from"], summary["lat"]) == ("compass", pytest.approx(SITE[0]))
    names = {path.name for path in out.rglob("*")}
    assert names >= {"horizon.png", "sun-hours.csv", "sun-flecks.csv", "panel-losses.csv", "nina.hrz", "roof.mask.png"}
    profile = pd.read_csv(out / "pvlib.csv", index_col=0).squeeze()
    assert np.percentile(abs(profile - ridge_deg(profile.index.to_numpy())), 95) < 0.5
    truth = np.mean(np.cos(np.radians(ridge_deg(np.arange(360)))) ** 2)
    assert summary["sky_view_factor"] == pytest.approx(truth, abs=0.005)

    # The same folder for a photo without north: its old exports go, and a mask that may have been edited stays.
    save(photo, paint(sphere_rays())[0], PoseHeadingDegrees=0)
    summary = cli.json("horizon", photo, "--out", out)
    assert (summary["north"], summary["months"]) == ("relative", [])
    assert "heading tag is 0" in " ".join(summary["notes"])
    assert not (out / "pvgis.txt").exists()
    assert (out / "roof.mask.previous.png").exists()


def test_what_was_never_shot_is_unknown(tmp_path):
    picture = paint(sphere_rays())[0]
    picture[:10] = picture[:, 400:460] = 0
    found = measure(save(tmp_path / "a.jpg", picture), heading_deg=0)
    unknown = np.isnan(found.elevation_deg)
    assert unknown[(found.azimuth_deg > 20) & (found.azimuth_deg < 50)].all()
    assert unknown.mean() < 36 / 360
    assert error_deg(found) < 0.7
    assert found.sky_view_factor == pytest.approx(0.93, abs=0.02)


def test_half_a_panorama_gives_uncertain_hours_and_no_exports(tmp_path):
    picture = paint(sphere_rays(180))[0][:, 180:540]
    found = measure(save(tmp_path / "a.jpg", picture, PoseHeadingDegrees=180, **crop_tags(720, 180, 0, 360, 360)))
    assert error_deg(found) < 0.7
    assert "no exports" in found.why_no_exports
    june, december = np.array(sun_hours(found))[[5, 11]]
    assert june.uncertain_hours > 50
    assert december.uncertain_hours == 0


@pytest.mark.parametrize(("lens", "mirrored"), [("equisolid", False), ("stereographic", True)])
def test_landmarks_give_a_fisheye_its_north_and_handedness(tmp_path, lens, mirrored):
    rays, inside = fisheye_rays((600, 800), (410, 295, 290), lens, 40, mirrored)
    marks = (410, 50, 40), (160, 295, 310 if mirrored else 130)
    found = measure(save(tmp_path / "a.jpg", paint(rays)[0] * inside[..., None]), lens=Lens(lens), marks=marks)
    assert (found.geometry["mirrored"], found.facing.source) == (mirrored, "landmarks")
    assert error_deg(found) < 0.7


def test_a_full_frame_fisheye_knows_nothing_beyond_its_edges(tmp_path):
    rays, _ = fisheye_rays((480, 640), (319.5, 239.5, 400), "equisolid")
    photo = save(tmp_path / "a.jpg", paint(rays, lambda azimuth, elevation: elevation > 50)[0])
    found = measure(photo, projection="fisheye", lens=Lens("equisolid"))
    assert np.nanmedian(found.elevation_deg) == pytest.approx(50, abs=0.3)
    assert found.dome.seen_share() == pytest.approx(480 * 640 / (np.pi * 400**2), abs=0.01)


@pytest.mark.parametrize(("tagged_deg", "source"), [(0, "sun"), (215, "sun"), (300, "")])
def test_the_sun_gives_north_unless_the_compass_contradicts_it(tmp_path, tagged_deg, source):
    picture = paint(sphere_rays(203), sun_deg=SUN_DEG)[0]
    photo = save(tmp_path / "a.jpg", picture, **MORNING, PoseHeadingDegrees=tagged_deg)
    found = measure(photo)
    assert found.facing.source == source
    if not source:
        assert "97 degrees apart" in found.why_no_exports
        found = measure(photo, north_from="sun")
    assert abs(wrap_deg(found.facing.heading_deg - 203)) < min(0.5, found.facing.sigma_deg)


@pytest.mark.parametrize(("zone", "why"), [(None, "--timezone"), ("+00:00", "Check the clock")])
def test_a_doubtful_clock_gives_no_north(tmp_path, zone, why):
    photo = save(tmp_path / "a.jpg", paint(sphere_rays(), sun_deg=SUN_DEG)[0], taken=MORNING["taken"], zone=zone)
    assert why in measure(photo).why_relative


def test_the_sky_under_a_roof_counts(tmp_path):
    photo, masks = with_mask(tmp_path / "photos/a.jpg", lambda azimuth, elevation: (elevation > 0) & (elevation < 30))
    found = measure(photo, mask=masks, heading_deg=0)
    assert (found.sky_view_factor, found.outline_sky_view_factor) == pytest.approx((0.25, 0), abs=0.003)
    assert found.visible_sky_fraction == pytest.approx(0.5, abs=0.003)
    december = sun_hours(found)[11]
    assert december.sun_hours == pytest.approx(december.open_sky_hours, rel=0.01)
    assert [fleck.start < "12" for fleck in sun_flecks(found) if fleck.day == "21 Jun"] == [True, False]


def test_a_crown_overhead_closes_the_view_for_a_telescope_but_not_for_a_panel(cli, tmp_path):
    def is_sky(azimuth, elevation):
        return (elevation > 20) & (elevation < 75) & (abs(azimuth % 360 - 5) > 5)

    photo, masks = with_mask(tmp_path / "photos/a.jpg", is_sky)
    cli("horizon", photo, "--mask", masks, "--heading-deg", 0, "--out", tmp_path / "out")
    wall, top, bottom = np.sin(np.radians([20, 90, 75])) ** 2
    same_light_deg = np.degrees(np.arcsin(np.sqrt(wall + top - bottom)))
    assert np.loadtxt(tmp_path / "out/pvgis.txt")[20:350] == pytest.approx(same_light_deg, abs=0.4)
    assert np.loadtxt(tmp_path / "out/nina.hrz")[:, 1].min() > 89


def test_a_panel_behind_a_wall_loses_what_pvlib_says(tmp_path):
    photo, masks = with_mask(tmp_path / "photos/a.jpg", lambda azimuth, up: up > np.where(azimuth < 180, 25, 0))
    losses = panel_losses(measure(photo, mask=masks, heading_deg=0), 35, 150)
    times = pd.date_range("2026-01-01", "2027-01-01", freq="37min", tz="UTC")
    sun = pvlib.solarposition.get_solarposition(times, *SITE).query("apparent_elevation > 0")
    dni = pvlib.clearsky.simplified_solis(
        sun.apparent_elevation, dni_extra=pvlib.irradiance.get_extra_radiation(sun.index)
    )
    beam = pvlib.irradiance.beam_component(35, 150, sun.apparent_zenith, sun.azimuth, dni["dni"])
    lost = beam[(sun.azimuth < 180) & (sun.apparent_elevation < 25)].sum() / beam.sum()
    assert losses.year["direct_lost_share"] == pytest.approx(lost, abs=0.005)
    december = {row["solar_hour"]: row["direct_lost_share"] for row in losses.rows if row["month"] == "Dec"}
    assert (december[10], december[13]) == (1, 0)


def test_an_upright_panel_facing_away_from_a_wall_loses_no_sky():
    levels = np.full(SHAPE, 255, np.uint8)
    levels[:, : SHAPE[1] // 2] = 0
    dome = Dome(levels, np.ones(SHAPE, bool))
    assert [dome.view_factor(90, azimuth) for azimuth in (270, 180, 90)] == pytest.approx([1, 0.5, 0], abs=1e-6)


def test_random_leaves_give_back_their_leaf_area():
    gaps = np.exp(-0.5 * 2.0 / np.sin(np.radians(ELEVATIONS_DEG)))
    dome = Dome((np.random.default_rng(0).random(SHAPE) < gaps[:, None]) * np.uint8(255), np.ones(SHAPE, bool))
    indices = canopy_indices(dome)
    assert (indices["effective_lai"], indices["clumped_lai"]) == pytest.approx((2, 2), abs=0.04)
    ring = [row["gap_fraction"] for row in gap_fractions(dome) if row["zenith_deg"] == 45]
    assert ring == pytest.approx([np.exp(-(2**0.5))] * 8, abs=0.02)


def test_photos_of_one_spot_are_turned_to_fit_and_their_compasses_averaged(tmp_path):
    photos = [
        measure(path, mask=masks)
        for number, (heading_deg, tagged_deg) in enumerate([(20, 26), (250, 244), (130, 0)])
        for path, masks in [
            with_mask(tmp_path / f"p/{number}.jpg", heading_deg=heading_deg, PoseHeadingDegrees=tagged_deg)
        ]
    ]
    (spot,) = group_spots(photos)
    assert error_deg(photos[0]) > 1
    assert error_deg(combine_photos(spot)) < 0.5


def test_a_folder_of_spots_gives_a_table_and_a_map(cli, tmp_path):
    with_mask(tmp_path / "p/=a.jpg", PoseHeadingDegrees=10)
    with_mask(tmp_path / "p/b.jpg", site=(47.6, 8.25))
    _, masks = with_mask(tmp_path / "p/c.jpg", lambda azimuth, up: up > np.where(azimuth < 40, 60, 0), site=None)
    (tmp_path / "p/d.heic").write_bytes(b"cut short")
    assert "d.heic: not a readable image" in cli.error(
        "horizon", tmp_path / "p", "--mask", masks, "--out", tmp_path / "o"
    )
    rows = list(csv.DictReader((tmp_path / "o/spots.csv").open()))
    assert [(row["spot"], row["north"]) for row in rows] == [("'=a", "true"), ("b", "relative"), ("c", "relative")]
    places = [each["geometry"] for each in json.loads((tmp_path / "o/spots.geojson").read_text())["features"]]
    assert [place and place["coordinates"] for place in places] == [[8.25, 47.5], [8.25, pytest.approx(47.6)], None]
    assert (tmp_path / "o/=a/pvgis.txt").exists()


def test_sky_through_windows_is_a_room_unless_the_user_painted_it(tmp_path):
    photo, masks = with_mask(tmp_path / "p/a.jpg", lambda azimuth, up: (azimuth % 180 < 30) & (abs(up - 20) < 12))
    with pytest.raises(ValueError, match="through windows"):
        refuse_rooms(measure(photo, mask=masks), is_unchecked=False)
    ceiling = save(with_mask(photo)[0], paint(sphere_rays())[0][..., ::-1].copy())
    with pytest.raises(ValueError, match="neither blue nor grey"):
        refuse_rooms(measure(ceiling, mask=masks), is_unchecked=True)


def test_water_that_is_taken_for_sky_gets_a_level_horizon(tmp_path):
    photo, masks = with_mask(tmp_path / "p/a.jpg", lambda azimuth, up: up > np.where(azimuth < 90, -12, 2))
    found = measure(photo, mask=masks, heading_deg=0)
    assert found.elevation_deg.min() == 0
    assert "taken for water" in " ".join(found.notes())


def two_fisheyes():
    rays, inside = fisheye_rays((360, 360), (179.5, 179.5, 178))
    return np.tile(paint(rays)[0] * inside[..., None], (1, 2, 1))


@pytest.mark.parametrize(
    ("make", "tags", "cause"),
    [
        (lambda: paint(sphere_rays())[0][60:300, :320], {}, "flat photo"),
        (
            lambda: paint(sphere_rays(), lambda azimuth, up: up > azimuth / 8)[0][60:200, 380:660],
            {},
            "do not close",
        ),
        (two_fisheyes, {}, "Stitch them"),
        (lambda: paint(sphere_rays())[0][:250], crop_tags(720, 0, 0, 720, 360), "cropped, turned or stretched"),
        (lambda: paint(sphere_rays())[0], {"PosePitchDegrees": 35}, "pose tags contradict"),
        (lambda: paint(sphere_rays())[0], {"ProjectionType": "cylindrical"}, "not equirectangular"),
    ],
)
def test_bad_input_is_refused_by_its_cause(tmp_path, make, tags, cause):
    with pytest.raises(ValueError, match=cause):
        measure(save(tmp_path / "a.jpg", make(), **tags))


@pytest.mark.parametrize(
    "flags", ["--heading-deg 3 --mark 1 2 3", "--start 2026-01-01", "--lens wide", "--elevations 0 60 --mirrored"]
)
def test_flags_that_cannot_apply_are_a_wrong_call(cli, tmp_path, flags):
    (tmp_path / "a.jpg").touch()
    assert "Usage" in cli.error("horizon", tmp_path / "a.jpg", *flags.split(), status=2)
