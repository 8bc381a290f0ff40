"""`skyseam study` as users call it."""

import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from recordings import record

from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.world import World
from skyseam.services.store.reader import DataFolder

QUICK = ("--no-plots", "--samples", 2000, "--resamples", 2000)
MASK = np.repeat(np.array([255, 128, 0], np.uint8), [12, 2, 10])[:, None].repeat(52, 1)


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1])
    return path


def photo(seed=0, ground=(40, 120)):
    """Blue tells sky from ground, and green does not."""
    colours = np.where(MASK[..., None] > 0, (200, 120, 100), (*ground, 100))
    return (colours + np.random.default_rng(seed).integers(-9, 10, colours.shape)).astype(np.uint8)


def photos(folder, names=("a", "b"), **options):
    for seed, name in enumerate(names):
        save(folder / f"{name}.png", photo(seed, **options))
    return folder


def rows(path, **wanted):
    with path.open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


@pytest.fixture
def study(cli, tmp_path):
    return lambda *arguments, status=0: cli.json("study", *arguments, "--out", tmp_path / "out", *QUICK, status=status)


@pytest.fixture
def refusal(cli, tmp_path):
    def run(*arguments, status=1):
        message = cli.error("study", *arguments, "--out", tmp_path / "out", *QUICK, status=status)
        assert not (tmp_path / "out").exists()
        return message

    return run


@pytest.fixture
def fixed(tmp_path):
    """Two photos and one mask."""
    return save(photos(tmp_path / "vue fixée") / "mask.png", MASK).parent


def test_the_simulated_days_bear_out_the_paper(cli, tmp_path):
    data, out = tmp_path / "sim", tmp_path / "out"
    assert cli.json("study", "simulate", "--out", data, "--interval-min", 360)["images"] == 33
    assert "not empty" in cli.error("study", "simulate", "--out", data)
    summary = cli.json("study", data, "--out", out, "--window", "7-20", "--search-images", 5)
    pooled, each = ({row["group"]: row for row in summary[name]} for name in ("pooled", "per_image"))
    assert pooled["all"]["images"] == 30 and set(each) == {"forest-suburban", "stones", "sand", "earth", "all"}
    assert pooled["all"]["mask"] > pooled["all"]["fisher"] > pooled["all"]["green"]
    assert pooled["sand"]["fisher"] > pooled["sand"]["uv"] + 3
    assert each["all"]["na_best"] > 98 > each["all"]["fisher"]
    assert {row["group"] for row in summary["ground_alone"]} == {"stones-sunny", "stones-cloudy", "grass-sunny"}
    assert {row["sun"] for row in summary["sun"]} == {"covered", "direct"}
    assert rows(out / "significance.csv", group="all", method="green", against="na")[0]["significance"] == "***"
    assert len(rows(out / "grid.csv", group="all")) == 37 * 50
    assert {row["weather"] for row in rows(out / "weather.csv", group="sand")} == {"clear", "broken", "overcast"}
    assert all(cv2.imread(str(out / f"{kind}-7-20.png")).std() > 10 for kind in ("density", "rates", "grid"))

    image, truth = data / "images/20150826T1300.tif", cv2.imread(str(data / "masks/2015-08-26.png"), 0)
    for method in ("fisher", "mask", "na_best_seg"):
        separator = out / f"separators/7-20/sand/{method}.json"
        cli("skyline", image, "--projection", "panorama", "--method", separator, "--out", tmp_path / method)
        found = cv2.imread(str(tmp_path / method / "20150826T1300.mask.png"), 0)
        (row,) = rows(out / "images.csv", group="sand", file="20150826T1300")
        assert 100 * (found == truth).mean() == pytest.approx(float(row[method]), abs=1e-4)


def test_a_stations_folder_from_draft_to_a_trained_daemon(cli, study, refusal, tmp_path):
    data, site = tmp_path / "roof", ("sim.latitude_deg=52", "sim.longitude_deg=120", "capture.interval_s=120")
    record(data, "2026-06-20T23:57Z", 8 * 60, *site)
    assert "study draft" in refusal(data)
    cli("study", "draft", data, "--out", tmp_path / "draft")
    assert "may hold corrections" in cli.error("study", "draft", data, "--out", tmp_path / "draft")
    draft = cv2.imread(str(tmp_path / "draft/mask.png"), 0)
    truth = World().sky_mask(Grid(*draft.shape)).astype(np.uint8) * 255
    assert (draft == truth).mean() > 0.9

    summary = study(data, "--masks", save(tmp_path / "truth.png", truth))
    assert {row["window"]: row["images"] for row in summary["pooled"]} == {"8-19": 3, "7-20": 4}
    assert summary["local_time"] == ["UTC+08:00"] and summary["simulated"]
    assert summary["per_image"][0]["na_best"] > 95
    save(tmp_path / "some/0002.png", truth)
    assert study(data, "--masks", tmp_path / "some")["left_out"] == {"has no mask": 3}

    separator = tmp_path / "out/separators/8-19/all/fisher.json"
    record(tmp_path / "again", "2026-06-21T00:01Z", 120, *site, f"skyline.method={separator}")
    with DataFolder(tmp_path / "again") as folder:
        assert next(folder.each_skyline()).method.startswith("fisher@")
        assert (folder.mask(folder.captures()[0]) == (truth > 0)).mean() > 0.9


def test_ignored_pixels_count_for_nothing_and_the_table_is_printed(cli, study, fixed, tmp_path):
    (row,) = study(fixed)["per_image"]
    assert (row["window"], row["group"], row["images"], row["uv"], row["otsu"]) == ("0-24", "all", 2, 100, 100)
    assert row["green"] < 60
    assert "100.0" in cli("study", "run", fixed, "--out", tmp_path / "out", *QUICK).stdout


def test_the_seed_decides_and_jobs_do_not(study, fixed):
    first = study(fixed)["pooled"]
    assert study(fixed, "--jobs", 2)["pooled"] == first != study(fixed, "--seed", 1)["pooled"]


def test_the_scale_spans_the_whole_set_in_each_band(study, tmp_path):
    for name, shift in (("dim", 0), ("bright", 3)):
        for band, levels in (("uv", (1, 2)), ("green", (-4, 0.5))):
            save(tmp_path / f"pairs/{name}_{band}.tif", np.where(MASK > 0, *levels[::-1]).astype(np.float32) + shift)
    assert study(tmp_path / "pairs", "--masks", save(tmp_path / "m.png", MASK))["images"] == 2
    scale = json.loads((tmp_path / "out/separators/0-24/all/uv.json").read_text())["scale"]
    assert scale == {"uv_low": 1, "uv_high": 5, "green_low": -4, "green_high": 3.5}


@pytest.mark.parametrize(
    "mask",
    [
        MASK.astype(np.uint16) * 257,
        MASK.astype(np.uint16),
        cv2.cvtColor(MASK, cv2.COLOR_GRAY2BGRA),
        MASK.repeat(3, 0).repeat(3, 1),
    ],
    ids=["16 bits", "8 bits in 16", "alpha", "larger"],
)
def test_masks_as_people_save_them(study, fixed, mask):
    clean = study(fixed)["per_image"]
    save(fixed / "mask.png", mask)
    assert study(fixed)["per_image"] == clean


@pytest.mark.parametrize("pattern", ["masks/{}.png", "Masks/{}.mask.PNG", "{}.mask.png"])
def test_a_mask_for_each_image(study, tmp_path, pattern):
    folder = photos(tmp_path / "set", ("a", "b", "c"))
    for name, mask in (("A", MASK), ("b", 255 - MASK)):
        save(folder / pattern.format(name), mask)
    assert study(folder)["left_out"] == {"has no mask": 1}
    assert [(row["file"], float(row["otsu"])) for row in rows(tmp_path / "out/images.csv")] == [("a", 100), ("b", 0)]


def test_groups_share_the_sky_and_ground_alone_stays_out_of_all(study, tmp_path):
    photos(tmp_path / "set/earth"), photos(tmp_path / "set/=snow", ground=(200, 120))
    save(tmp_path / "set/mask.png", MASK)
    save(tmp_path / "leaves/a.png", photo()[14:])
    summary = study(tmp_path / "set", "--ground", tmp_path / "leaves")
    uv = {row["group"]: row["uv"] for row in summary["pooled"]}
    assert uv == pytest.approx({"earth": 100, "=snow": 50, "leaves": 100, "all": 75}, abs=3)
    assert [(row["group"], round(row["uv"])) for row in summary["ground_alone"]] == [("leaves", 100)]
    assert rows(tmp_path / "out/pooled.csv", group="'=snow")


@pytest.mark.parametrize(
    ("text", "options", "hours"),
    [
        ("file,time\na.png,2026-06-21T07:30+09:00\nb,2026-06-21T12:00-03:30", (), [7.5, 12]),
        ("My labels\n\nFile;Time\nA.PNG;21.06.2026 07:30\n;\nb.png;21.06.2026 12:00", (), [7.5, 12]),
        ("file,time\na,2026-06-21T05:30Z\nb,2026-06-21 12:00", ("--timezone", "Europe/Berlin"), [7.5, 12]),
    ],
)
def test_times_from_labels(study, fixed, tmp_path, text, options, hours):
    (fixed / "labels.csv").write_text(text)
    assert {row["window"]: row["images"] for row in study(fixed, *options)["pooled"]} == {"8-19": 1, "7-20": 2}
    assert [float(row["hour"]) for row in rows(tmp_path / "out/images.csv", window="7-20")] == hours


def test_a_groups_folder_may_have_labels_of_its_own(study, fixed, tmp_path):
    (fixed / "Labels.CSV").write_text("file,group\na,sand\nb,earth")
    assert [row["group"] for row in study(tmp_path)["pooled"]] == ["earth", "sand", "all"]
    (fixed / "Labels.CSV").write_text("file,group\na,sand\nb,SAND")
    assert [row["group"] for row in study(tmp_path)["pooled"]] == ["all"]


def test_times_from_names(study, tmp_path):
    folder = photos(tmp_path / "set", ("cam_20260621_031500", "2026-06-21T08-15-00", "20260621T0815Z"))
    summary = study(folder, "--masks", save(folder / "truth.png", MASK), "--timezone", "+02:00")
    assert summary["left_out"] == {"is outside the windows": 1}
    assert [float(row["hour"]) for row in rows(tmp_path / "out/images.csv", window="8-19")] == [8.25, 10.25]


def test_the_sun_is_found_in_hdr_images(study, tmp_path):
    log = np.log(photo().astype(np.float32))[..., 0]
    save(tmp_path / "set/cloudy.tif", log)
    log[3, 5] += 8
    save(tmp_path / "set/sunny.tif", log), save(tmp_path / "set/mask.png", MASK)
    save(tmp_path / "set/photo.png", photo())
    study(tmp_path / "set")
    found = {row["file"]: row["sun"] for row in rows(tmp_path / "out/images.csv")}
    assert found == {"cloudy": "covered", "sunny": "direct", "photo": ""}


@pytest.mark.parametrize(("side", "projection"), [(120, "fisheye"), (1200, "flat")])
def test_labels_follow_an_image_that_is_unrolled_or_reduced(study, tmp_path, side, projection):
    y, x = np.indices((side, side)) / side
    mask = np.where(np.hypot(x - 0.55, y - 0.45) < 0.3, 255, 0).astype(np.uint8)
    in_circle = np.hypot(x - 0.5, y - 0.5) < (0.48 if projection == "fisheye" else 1)  # or the sky is taken for it
    save(tmp_path / "set/mask.png", mask), save(tmp_path / "set/a.png", (mask // 2 + 90) * in_circle)
    (row,) = study(tmp_path / "set", "--projection", projection)["per_image"]
    assert row["uv"] > 99.9 and row["otsu"] > 99


def test_a_damaged_image_is_named_and_the_rest_are_studied(study, fixed):
    (fixed / "c.png").write_bytes((fixed / "a.png").read_bytes()[:50])
    summary = study(fixed, status=1)
    assert summary["images"] == 2 and len(summary["failed"]) == 1 and "c.png" in summary["failed"][0]


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (MASK // 255, "not a mask"),
        (photo(), "not a mask"),
        (MASK.T, "not the shape"),
        (MASK * 0, "both sky"),
        (MASK * 0 + 255, "both sky"),
        (MASK * 0 + 128, "no pixel"),
    ],
)
def test_masks_that_cannot_serve(refusal, fixed, mask, message):
    save(fixed / "mask.png", mask)
    assert message in refusal(fixed)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,group\nz.png,x", "line 2: file 'z.png' is none"),
        ("file,group\na,x\na.png,y", "listed twice"),
        ("file,sun\na,maybe", "not one of covered, direct"),
        ("file,mask\na,gone.png", "gone.png"),
        ("file,time\na,01/02/2026 10:00", "--date-order"),
        ("file,group\na,sand.\nb,sand", "too like"),
        ("file,group\na,All", "too like"),
        ("file,time\na,2026-06-21 03:00\nb,2026-06-21 04:00", "--window 0-24"),
    ],
)
def test_labels_that_cannot_serve(refusal, fixed, text, message):
    (fixed / "labels.csv").write_text(text)
    assert message in refusal(fixed)


def test_other_wrong_calls(cli, refusal, fixed, tmp_path):
    assert "no local time" in refusal(fixed, "--window", "8-19")
    assert "such as 8-19" in refusal(fixed, "--window", "day", status=2)
    assert "given twice" in refusal(fixed, fixed)
    (tmp_path / "empty").mkdir()
    assert "neither a data folder nor images" in refusal(tmp_path / "empty")
    assert "holds images" in cli.error("study", tmp_path, "--out", fixed, status=2)
    shutil.copy(fixed / "a.png", fixed / "a.jpg")
    assert "would share a mask" in refusal(fixed)
