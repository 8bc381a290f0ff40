import asyncio
import csv
import io
import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from recordings import play, record

from skyseam.base.errors import InputError
from skyseam.services.hdr import fuse
from skyseam.services.store.codec import decode_log_image, encode_log_image, encode_png
from skyseam.services.store.reader import DataFolder


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    record(folder := tmp_path_factory.mktemp("recorded"), "2026-06-21T09:58Z", 800)
    return folder


@pytest.fixture
def folder(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "my données?#")


def test_stored_images_are_finer_than_the_sensors_noise_at_every_level():
    rng, exposures_s = np.random.default_rng(0), 2.0 ** np.arange(-3, 8) / 1e3
    rate = np.geomspace(30, 7e6, 40)[:, None] * np.ones(4000)
    counts = (rng.poisson(rate * seconds * 10) / 10 + rng.normal(60, 0.3, rate.shape) for seconds in exposures_s)
    log = fuse(
        [np.rint(c).clip(0, 1023).astype(np.uint16) for c in counts], exposures_s, black_level=60, white_level=1023
    )
    clipped, knee_log = rng.random(rate.shape) < 0.1, float(np.log(963 / 0.128))
    codes = cv2.imdecode(np.frombuffer(encode_log_image(log, clipped, knee_log), np.uint8), cv2.IMREAD_UNCHANGED)
    decoded, flagged = decode_log_image(codes, knee_log)
    assert codes.dtype == np.uint16
    assert (flagged == clipped).all()
    assert (np.sqrt(np.mean((decoded - log) ** 2, axis=1)) / log.std(axis=1)).max() < 0.5


@pytest.mark.parametrize("shape", [(1, 1), (3, 2001), (300, 400)])
def test_a_stored_png_opens_unchanged_in_another_reader(shape):
    pixels = np.random.default_rng(0).integers(0, 2**16, shape, np.uint16)
    Image.open(io.BytesIO(png := encode_png(pixels))).verify()
    assert np.array_equal(Image.open(io.BytesIO(png)), pixels)


@pytest.mark.parametrize("pattern", ["captures/*/*-uv.png", "captures/*/*-mask.png", "nmea/*", "calibrations/*"])
@pytest.mark.parametrize("harm", ["flipped", "cut short", "missing"])
def test_verify_names_a_damaged_file(folder, cli, pattern, harm):
    cli("verify", folder)
    data = bytearray((victim := min(folder.glob(pattern))).read_bytes())
    data[len(data) // 2] ^= 1
    victim.unlink() if harm == "missing" else victim.write_bytes(data if harm == "flipped" else data[:20])
    (complaint,) = cli.error("verify", folder).splitlines()
    assert victim.name in complaint


def test_a_damaged_image_is_never_read_as_data(folder):
    min(folder.glob("captures/*/*-uv.png")).write_bytes(max(folder.glob("captures/*/*-uv.png")).read_bytes())
    with DataFolder(folder) as data, pytest.raises(InputError, match=r"checksum|cut short"):
        data.image(data.captures()[0])


def test_exported_skylines_are_the_stored_ones(folder, tmp_path, cli):
    assert cli.json("export", "skylines", folder, "--out", tmp_path / "s.csv")["rows"] == 3 * 360
    exported = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    with DataFolder(folder) as data:
        stored = data.skylines().elevation_deg.ravel()
    assert [float(row["elevation_deg"] or "nan") for row in exported] == pytest.approx(stored, abs=1e-3, nan_ok=True)
    assert (exported[0]["time"], exported[0]["azimuth_deg"], exported[0]["north"]) == (
        "2026-06-21T10:00:00.000Z",
        "0.5",
        "relative",
    )


@pytest.mark.parametrize(
    ("what", "count"), [("events", 2), ("health", 14), ("slots", 1), ("glare", 0), ("trail", 0), ("revisits", 0)]
)
def test_every_table_exports(folder, tmp_path, cli, what, count):
    cli("export", what, folder, "--out", tmp_path / "out.csv")
    header, *lines = (tmp_path / "out.csv").read_text().splitlines()
    assert (header[:5], len(lines)) == ("time,", count)


def test_no_export_overwrites_the_recording(folder, cli):
    assert "part of a data folder" in cli.error(
        "export", "events", folder, "--out", folder / "catalogue.sqlite", status=2
    )
    cli("verify", folder)


def test_a_newer_format_is_refused_by_name(folder, cli):
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer skyseam" in cli.error("verify", folder)
    with pytest.raises(InputError, match="newer skyseam"):
        record(folder, "2026-06-21T10:13Z", 1)


def test_status_gives_the_days_left_at_the_rate_so_far(folder, cli):
    status = cli.json("status", "--data", folder)
    images_mb, logs_mb = (
        sum(p.stat().st_size for p in folder.glob(each)) / 1e6 for each in ("captures/*/*", "[jn]*/*")
    )
    assert (status["captures"], status["running"]) == (3, False)
    assert cli("status", "--data", folder).stdout.startswith("No problems.")
    assert 0 < status["mb_a_day"] - (images_mb / 3 * 200 + logs_mb * 86_400 / 800) < 12  # the catalogue's share
    assert status["days_left"] == pytest.approx((status["free_mb"] - 500) / status["mb_a_day"])
    assert cli.json("status", "--data", folder / "absent")["captures"] == 0


def test_neither_a_first_minute_nor_a_night_is_taken_for_a_typical_day(tmp_path, cli):
    rates = []
    for index, (start, seconds) in enumerate((("09:59", 70), ("09:59", 1500), ("23:01", 700))):
        record(tmp_path / str(index), f"2026-06-21T{start}Z", seconds, "sim.size=[400, 300]")
        rates.append(cli.json("status", "--data", tmp_path / str(index))["mb_a_day"])
    assert rates == [pytest.approx(rates[1], rel=0.3), rates[1], None]


@pytest.mark.parametrize("killed", [False, True])
def test_a_reader_that_cannot_write_sees_everything_and_leaves_nothing(tmp_path, monkeypatch, killed):
    async def script(daemon, simulation):
        await asyncio.sleep(200)
        shutil.copytree(tmp_path / "live", tmp_path / "cut", ignore=shutil.ignore_patterns("*-shm"))

    play(tmp_path / "live", "2026-06-21T09:58Z", script)
    before = set((folder := tmp_path / ("cut" if killed else "live")).iterdir())
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    with DataFolder(folder) as data:
        assert (len(data.captures()), set(folder.iterdir())) == (1, before)


def test_the_documented_example_runs(recorded, tmp_path, monkeypatch):
    (example,) = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/data.md").read_text(), re.DOTALL)
    shutil.copytree(recorded, tmp_path / "demo/station")
    monkeypatch.chdir(tmp_path)
    exec(example, names := {})
    assert names["median_deg"].shape == (360,)
    assert names["mask"].shape == names["panorama"].uv.shape
    assert names["bearings"].lat == pytest.approx(52.04, abs=1e-3)
