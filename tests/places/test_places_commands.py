import csv

import cv2
import numpy as np
import pytest
from place_scenes import frame, panorama, skyline, write_frames

from skyseam.base.arrays import column_azimuths_deg
from skyseam.services.files.csv_out import write_table

PLACES = 16
NAMES = [f"{place:03}.png" for place in range(PLACES)]


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("routes") / "día uno", (frame(3 * place) for place in range(PLACES)))


@pytest.fixture(scope="module")
def dusk(day):
    return write_frames(
        day.parent / "dusk", (frame(3 * place, shift_px=8, noise_seed=1) // 2 for place in range(PLACES))
    )


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.csv"


def column(path, name):
    with path.open(encoding="utf-8") as file:
        return [row[name] for row in csv.DictReader(file)]


def photo_of(elevation_deg):
    light = np.exp(panorama(elevation_deg).uv)[..., None] * (0.8, 0.6, 0.45)
    return (255 * light ** (1 / 2.2)).astype(np.uint8)


def test_match_writes_measures_and_draws(cli, day, dusk, out):
    summary = cli.json("places", "match", day, dusk, "--out", out, "--aligned", "--picture", out.with_suffix(".png"))
    assert out.read_text().splitlines()[0] == "query,reference,score,accepted"
    assert column(out, "query") == column(out, "reference") == NAMES
    assert summary["recall_at_1_percent"] == summary["recall_at_full_precision_percent"] == 100
    assert summary["accepted"] == PLACES
    assert "notes" not in summary
    assert cv2.imread(str(out.with_suffix(".png"))).std() > 20


def test_accepting_nothing_comes_with_a_hint(cli, day, dusk, out):
    summary = cli.json("places", "match", day, dusk, "--out", out, "--threshold", 1)
    assert summary["accepted"] == 0
    assert "--tolerance" in summary["notes"][0]


def test_truth_is_read_as_a_spreadsheet_saves_it(cli, day, dusk, out, tmp_path):
    truth = tmp_path / "truth.csv"
    truth.write_text("My truth\n\nQuery;Reference\ndusk\\000.PNG;000.png\n001.png;009.png\n002.png;\n")
    summary = cli.json("places", "match", day, dusk, "--out", out, "--truth", truth)
    assert (summary["recall_at_1_percent"], summary["wrongly_accepted"]) == (50, PLACES - 1)
    truth.write_text("query,reference\n000.png,nowhere.png\n")
    assert "line 2: reference 'nowhere.png'" in cli.error("places", "match", day, dusk, "--out", out, "--truth", truth)


def test_a_saved_map_answers_as_its_folder_does_and_grows(cli, day, dusk, out, tmp_path):
    first, grown = tmp_path / "first.npz", tmp_path / "grown.npz"
    cli("places", "map", day, "--out", first)
    cli("places", "match", day, dusk, "--out", out)
    cli("places", "match", first, dusk, "--out", tmp_path / "again.csv")
    assert out.read_text() == (tmp_path / "again.csv").read_text()

    more = write_frames(tmp_path / "more", (frame(3 * place, street=1) for place in range(3)))
    assert cli.json("places", "map", first, more, "--out", grown)["places"] == PLACES + 3
    cli("places", "match", grown, more / "001.png", "--out", out, "--picture", out.with_suffix(".png"))
    assert (column(out, "reference"), column(out, "accepted")) == (["more/001.png"], ["true"])
    assert "also an input" in cli.error("places", "map", first, more, "--out", first, status=2)


def test_damaged_foreign_and_pickled_maps_are_refused(cli, day, out, tmp_path):
    path = tmp_path / "map.npz"
    cli("places", "map", day / NAMES[0], "--out", path)
    sound = path.read_bytes()
    for data in (b"", sound[:-30], sound[:9000] + bytes([sound[9000] ^ 1]) + sound[9001:]):
        path.write_bytes(data)
        assert "map.npz: not a map of places" in cli.error("places", "match", path, day, "--out", out)
    np.savez(path, **{"skyseam-places-1": np.array([{}], object)})
    assert "not a map of places" in cli.error("places", "match", path, day, "--out", out)
    np.savez(path, **{"skyseam-places-2": np.zeros(3)})
    assert "Make it again" in cli.error("places", "match", path, day, "--out", out)
    assert not out.exists()


def test_loops_lists_every_frame(cli, day, dusk, out):
    assert cli.json("places", "loops", day, dusk, "--recent", 5, "--single", "--out", out)["accepted"] == PLACES
    assert column(out, "reference")[:5] == [""] * 5
    assert column(out, "reference")[PLACES:] == NAMES
    assert cli.json("places", "loops", day, "--out", out, "--picture", out.with_suffix(".png"))["accepted"] == 0


def test_an_extra_feature_wins_the_weight_where_the_images_say_nothing(cli, day, out, tmp_path):
    strangers = write_frames(tmp_path / "strangers", (frame(3 * place, street=1) for place in range(PLACES)))
    vectors = np.random.default_rng(0).normal(size=(PLACES, 64))
    np.save(tmp_path / "a.npy", vectors)
    np.save(tmp_path / "b.npy", (1000 * vectors).astype(np.int32))
    extras, weights = ("--extra", tmp_path / "a.npy", "--query-extra", tmp_path / "b.npy"), tmp_path / "weights.csv"
    rows = cli.json("places", "features", day, strangers, *extras, "--aligned", "--out", weights)["features"]
    assert [row["feature"] for row in rows[-2:]] == ["extra_1", "combined"]
    assert rows[-2]["weight"] > 0.9
    assert rows[-2]["fisher"] > 10 * max(row["fisher"] for row in rows[:-2])
    cli("places", "match", day, strangers, *extras, "--weights", weights, "--out", out)
    assert column(out, "reference") == NAMES
    assert "extra_1" in cli.error("places", "match", day, strangers, *extras[:2], "--out", out)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones((3, 8)), "3 rows for 16"),
        (np.ones(16), "needs rows"),
        (np.full((16, 8), np.nan), "row 0"),
        (np.array([{}]), "not an array"),
    ],
)
def test_a_bad_extra_feature_is_named(cli, day, tmp_path, array, cause):
    np.save(tmp_path / "bad.npy", array)
    assert f"bad.npy: {cause}" in cli.error(
        "places", "map", day, "--extra", tmp_path / "bad.npy", "--out", tmp_path / "m.npz"
    )


def test_features_are_rated_without_labels_or_say_why_not(cli, day, dusk):
    rows = {
        row["feature"]: row for row in cli.json("places", "features", day, dusk, "--index", "alpha=0.2")["features"]
    }
    assert rows["combined"]["bhattacharyya"] > rows["palette"]["bhattacharyya"]
    assert rows["patches"]["weight"] > rows["palette"]["weight"]
    assert "too few" in cli.error("places", "features", day, dusk / NAMES[0])
    assert "fisher" in cli.error("places", "features", day, dusk, "--index", "alpha=2", status=2)


def test_every_way_of_saving_a_frame_finds_its_place_and_a_broken_one_is_reported(cli, day, out, tmp_path):
    image, folder = frame(15), tmp_path / "saved"
    folder.mkdir()
    for name, saved in {
        "alpha.png": cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        "deep.png": image.astype(np.uint16) * 257,
        "grey.JPG": cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
        "large.jpg": cv2.resize(image, (1601, 803)),
        "linear.hdr": (image / np.float32(50)) ** 2.2,
        "log.tif": np.log(image[..., 1] + np.float32(5)),
        "small.png": cv2.resize(image, (80, 40), interpolation=cv2.INTER_AREA),
    }.items():
        cv2.imwrite(str(folder / name), saved)
    (folder / "broken.png").write_bytes(b"not an image")
    assert "broken.png" in cli.error("places", "match", day, folder, "--out", out)
    assert column(out, "reference") == ["005.png"] * 7


def test_panoramas_match_at_any_turn(cli, day, out, tmp_path):
    first = write_frames(tmp_path / "first", (photo_of(skyline(place)) for place in range(8)))
    second = write_frames(
        tmp_path / "second", (photo_of(skyline(place, turn_deg=47.3 * place)) for place in (5, 2, 40))
    )
    cli("places", "match", first, second, "--projection", "panorama", "--out", out)
    assert column(out, "reference")[:2] == ["005.png", "002.png"]
    assert column(out, "accepted") == ["true", "true", "false"]
    cli("places", "map", first, "--projection", "panorama", "--out", tmp_path / "map.npz")
    assert "same projection" in cli.error("places", "match", tmp_path / "map.npz", day, "--out", out)


def test_compass_between_a_table_and_panoramas(cli, out, tmp_path):
    table = tmp_path / "horizon.csv"
    write_table(table, {"azimuth_deg": column_azimuths_deg(500), "elevation_deg": skyline(1, 500)})
    views = write_frames(tmp_path / "views", [photo_of(skyline(1, turn_deg=-100.4)), photo_of(np.zeros(360))])
    picture = out.with_suffix(".png")
    turned, flat = cli.json("places", "compass", table, views, "--heading-deg", 10, "--picture", picture)["views"]
    assert (turned["rotation_deg"], turned["heading_deg"]) == pytest.approx((-100.4, 269.6), abs=0.3)
    assert (flat["trusted"], flat["heading_deg"]) == (False, None)
    cli("places", "compass", table, views, "--out", out)
    assert column(out, "trusted") == ["true", "false"]

    twice = tmp_path / "twice.csv"
    twice.write_text(table.read_text() + table.read_text().split("\n", 1)[1])
    assert "several skylines" in cli.error("places", "compass", twice, table)


def test_a_video_is_matched_against_frames_that_are_numbered_without_zeros(cli, tmp_path, out):
    (folder := tmp_path / "frames").mkdir()
    video = cv2.VideoWriter(str(tmp_path / "walk.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 5, frame(0).shape[1::-1])
    for place in range(PLACES):
        cv2.imwrite(str(folder / f"{place}.png"), frame(3 * place))
        video.write(frame(3 * place, shift_px=8))
    video.release()
    picture = ("--picture", out.with_suffix(".png"))
    summary = cli.json("places", "match", folder, tmp_path / "walk.avi", "--out", out, "--aligned", *picture)
    assert column(out, "query") == [f"walk-{place:06}" for place in range(PLACES)]
    assert column(out, "reference") == [f"{place}.png" for place in range(PLACES)]
    assert summary["recall_at_1_percent"] == 100
