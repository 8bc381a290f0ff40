import csv

import cv2
import numpy as np
import pytest
from glare_scenes import sea_picture
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from skyseam.base.errors import InputError
from skyseam.services.glare.frames import describe_frame, histogram_features
from skyseam.services.glare.recognise import find_glare


@pytest.fixture(scope="module")
def glaring():
    return sea_picture(0)[0]


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "baie d'été").mkdir()
    for name, azimuth_deg in (("a.jpg", 0), ("b.png", 25), ("c.jpg", 180)):
        cv2.imencode(name[1:], sea_picture(azimuth_deg, surf=azimuth_deg > 90)[0])[1].tofile(folder / name)
    return folder


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize(
    ("azimuth_deg", "elevation_deg", "depression_deg", "grade"),
    [
        (0, 30, 8, "severe"),
        (0, 8, 8, "intermediate"),
        (25, 15, 30, "intermediate"),
        (0, 65, 30, "intermediate"),
        (40, 55, 60, "severe"),
        (90, 45, 90, "intermediate"),
        (90, 30, 8, "none"),
    ],
)
def test_grade_and_lost_share_follow_the_truth(azimuth_deg, elevation_deg, depression_deg, grade):
    picture, lost, sea = sea_picture(azimuth_deg, elevation_deg, depression_deg)
    sighting = find_glare(picture)
    assert sighting.grade == grade
    assert sighting.lost_share == pytest.approx(lost.sum() / sea.sum(), abs=0.05)


@pytest.mark.parametrize("noise", [0, 4])
@pytest.mark.parametrize("sky", [0.4, 3.0])
def test_surf_bright_sky_and_sensor_noise_are_not_glare(sky, noise):
    picture = sea_picture(180, surf=True, sky=sky)[0]
    cv2.circle(picture, (200, 30), 14, (255, 255, 255), -1)
    noisy = picture + np.random.default_rng(1).normal(0, noise, (*picture.shape[:2], 1))
    assert find_glare(np.clip(noisy, 0, 255).astype(np.uint8)).grade == "none"


@pytest.mark.parametrize("roll_deg", [-15, 0, 8])
def test_the_sea_begins_at_the_horizon_of_a_banked_camera(roll_deg):
    picture, _, sea = sea_picture(180, depression_deg=2)
    turn = cv2.getRotationMatrix2D((240, 135), roll_deg, 1)
    picture, sea = (cv2.warpAffine(a, turn, (480, 270), borderMode=cv2.BORDER_REPLICATE) for a in (picture, 1.0 * sea))
    assert np.mean((find_glare(picture).sea == (sea > 0.5))[10:-10, 16:-16]) > 0.97


@settings(max_examples=25)
@given(st.integers(32, 90), st.integers(32, 90), st.integers(0, 255), st.integers(0, 255), st.integers(0, 90))
def test_any_picture_has_some_sea_and_glare_lies_within_it(height, width, top, bottom, edge):
    picture = np.full((height, width, 3), bottom, np.uint8)
    picture[:edge] = top
    sighting = find_glare(picture)
    assert sighting.sea.any() and not (sighting.glare & ~sighting.sea).any()
    assert 0 <= sighting.lost_share <= sighting.glare_share <= 1


def test_histogram_features_of_a_known_sea():
    picture = np.zeros((20, 10, 3), np.uint8)
    picture[10:], picture[18:] = (30, 60, 90), 255
    features = histogram_features(picture, picture[..., 0] > 0)
    assert features == pytest.approx({"saturation": 0.2, "max_index": 60, "max": 0.8, "skew": 1.5, "width": 195})


@pytest.mark.parametrize("form", ["16-bit", "12-bit", "alpha", "float", "rotated", "large", "grey"])
def test_every_way_of_saving_a_picture_gives_its_result(tmp_path, glaring, form):
    cv2.imwrite(str(tmp_path / "plain.png"), glaring)
    path = tmp_path / {"float": "x.hdr", "large": "x.jpg"}.get(form, "x.png")
    if form == "rotated":
        (exif := Image.Exif())[0x0112] = 6
        Image.fromarray(np.rot90(glaring[..., ::-1])).save(path := tmp_path / "x.jpg", exif=exif, quality=98)
    else:
        made = {
            "16-bit": lambda: glaring.astype(np.uint16) * 257,
            "12-bit": lambda: glaring.astype(np.uint16) * 16,
            "alpha": lambda: cv2.cvtColor(glaring, cv2.COLOR_BGR2BGRA),
            "float": lambda: (glaring / np.float32(255)) ** 2.2,
            "large": lambda: cv2.resize(glaring, None, fx=5, fy=5, interpolation=cv2.INTER_NEAREST),
            "grey": lambda: cv2.cvtColor(glaring, cv2.COLOR_BGR2GRAY),
        }
        cv2.imwrite(str(path), made[form]())
    plain, other = describe_frame(tmp_path / "plain.png"), describe_frame(path)
    assert other["glare"] == plain["glare"] == "severe"
    assert other["lost_share"] == pytest.approx(plain["lost_share"], abs=0.03)


def test_a_tiny_picture_is_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "tiny.png"), np.zeros((4, 4), np.uint8))
    with pytest.raises(InputError, match="4x4 pixels is too small"):
        describe_frame(tmp_path / "tiny.png")


def test_a_bad_file_keeps_its_row_and_a_second_run_resumes(cli, photos, tmp_path):
    (photos / "b2.jpg").write_bytes(b"not a picture")
    arguments = ("glare", "classify", photos, "--out", tmp_path / "seen.csv", "--overlays", tmp_path / "looks")
    first = cli.json(*arguments, status=1)
    assert first["resumed"] == 0 and "b2.jpg" in first["failed"][0]
    rows = rows_of(tmp_path / "seen.csv")
    assert [(row["file"], row["glare"]) for row in rows] == [
        ("a.jpg", "severe"),
        ("b.png", "intermediate"),
        ("b2.jpg", ""),
        ("c.jpg", "none"),
    ]
    (tmp_path / "looks/a.glare.png").unlink()
    assert cli.json(*arguments, status=1)["resumed"] == 2
    assert rows_of(tmp_path / "seen.csv") == rows and (tmp_path / "looks/a.glare.png").exists()


def test_equal_names_are_told_apart_and_no_image_is_overwritten(cli, photos, tmp_path):
    (tmp_path / "a.jpg").write_bytes((photos / "c.jpg").read_bytes())
    cli("glare", "classify", photos / "a.jpg", tmp_path / "a.jpg", "--out", tmp_path / "seen.csv")
    seen = {row["file"]: row["glare"] for row in rows_of(tmp_path / "seen.csv")}
    assert seen == {str(photos / "a.jpg"): "severe", str(tmp_path / "a.jpg"): "none"}
    assert "among the input images" in cli.error("glare", "classify", photos, "--out", photos / "a.jpg", status=2)


def test_several_processes_write_the_same_bytes(cli, photos, tmp_path):
    cli("glare", "classify", photos, "--out", tmp_path / "one.csv")
    cli("glare", "classify", photos, "--out", tmp_path / "two.csv", "--jobs", 2)
    assert (tmp_path / "two.csv").read_bytes() == (tmp_path / "one.csv").read_bytes()


def test_a_dask_cluster_writes_the_same_bytes(cli, photos, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    (photos / "b2.jpg").write_bytes(b"not a picture")
    alone = cli.json("glare", "classify", photos, "--out", tmp_path / "one.csv", status=1)
    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, local_directory=tmp_path, **on_loopback
    ) as cluster:
        monkeypatch.chdir(tmp_path)  # the workers stay where they were
        arguments = ("glare", "classify", photos.name, "--out", "many.csv", "--scheduler", cluster.scheduler_address)
        assert cli.json(*arguments, status=1)["failed"] == alone["failed"]
        assert cluster.scheduler.n_tasks == 4
        assert cli.json(*arguments, status=1)["resumed"] == 3
    assert (tmp_path / "many.csv").read_bytes() == (tmp_path / "one.csv").read_bytes()


def test_glint_counts_only_on_what_the_scene_calls_water(glaring):
    odds = cv2.resize(np.where(sea_picture(0)[2], 6, -6).astype(np.float32), (48, 27), interpolation=cv2.INTER_AREA)
    everywhere = find_glare(glaring, odds)
    odds[:, 12:] = -6
    shore = find_glare(glaring, odds)
    assert everywhere.grade == "severe" and shore.lost_share < everywhere.lost_share / 2
    assert not shore.sea[:, 125:].any() and not find_glare(glaring, -abs(odds)).sea.any()


def test_a_photo_keeps_its_time_and_place(cli, glaring, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2026:06:01 12:00:00"
    exif.get_ifd(0x8825).update({1: "S", 2: (28.0, 30.0, 0.0), 3: "E", 4: (153.0, 15.0, 0.0)})
    Image.fromarray(glaring[..., ::-1]).save(tmp_path / "a.jpg", exif=exif)
    cli("glare", "classify", tmp_path / "a.jpg", "--out", tmp_path / "seen.csv", "--timezone", "+10:00")
    (row,) = rows_of(tmp_path / "seen.csv")
    assert (row["time"], float(row["lat"]), float(row["lon"])) == ("2026-06-01T02:00:00.000Z", -28.5, 153.25)
