"""Whatever happens to the catalogue, the same records come back."""

import asyncio
import errno
import gzip
import json
import os
import random
import shutil

import numpy as np
import pytest
from catalogues import HARMS, PAGE, START, contents, spoil
from PIL import Image
from recordings import play, record, rows, unix

from skyseam.device.requests import FreeSpace
from skyseam.drivers.nmea_out import rmc
from skyseam.services.store import Rebuild
from skyseam.services.store.reader import DataFolder


@pytest.mark.parametrize("harm", HARMS)
def test_every_row_comes_back_with_its_corrected_time(folder, recorded, cli, harm):
    HARMS[harm](catalogue := folder / "catalogue.sqlite")
    damaged = catalogue.read_bytes() if catalogue.exists() else b""
    assert "skyseam repair" in cli.error("verify", folder)
    said = cli.json("repair", folder)
    cli("verify", folder)
    assert contents(folder) == contents(recorded)
    assert [(folder / name).read_bytes() for name in said["kept"]] == [damaged] * bool(damaged)
    assert said["notes"] == []
    assert cli.json("repair", folder)["repaired"] is False


def test_the_images_and_the_raw_nmea_alone_are_enough(folder, recorded, cli):
    cli("reprocess", folder, "--edition", "paper", "--method", "segmented")
    before = contents(folder)
    (folder / "catalogue.sqlite").unlink()
    shutil.rmtree(folder / "journal")
    assert "worked out again" in " ".join(cli.json("repair", folder)["notes"])
    cli("verify", folder)
    after = contents(folder)
    for old, new in zip(before["captures"], after["captures"], strict=True):
        assert new == old | {"utc_s": pytest.approx(old["utc_s"], abs=0.01)}
    assert sorted(map(repr, after["skylines"])) == sorted(map(repr, before["skylines"]))
    old, new = ({row["utc_s"]: (row["lat"], row["lon"]) for row in each["bearings"]} for each in (before, after))
    assert len(old.keys() & new.keys()) > 0.9 * len(old) and len(new) == len(after["bearings"])
    assert max(abs(np.subtract(old[at], new[at])).max() for at in old.keys() & new.keys()) < 1e-4
    with DataFolder(folder) as ours, DataFolder(recorded) as theirs:
        assert (ours.panorama(ours.captures()[0]).uv == theirs.panorama(theirs.captures()[0]).uv).all()
    cli("report", folder, "--out", folder.parent / "report.html")


def test_after_a_kill_the_nmea_gives_the_last_bearings_but_no_jump_across_the_world(tmp_path, cli):
    record(tmp_path, START, 90, "mode=flight", "gps.inside.driver=none", killed=True)
    before = [row["utc_s"] for row in rows(tmp_path, "SELECT utc_s FROM bearings")]
    with min(tmp_path.glob("nmea/*outside*")).open("ab") as log:
        log.writelines(rmc(unix(START) + second, -30.0, 100.0, 0.0, 0.0) for second in range(91, 150))
    for path in tmp_path.glob("catalogue.sqlite*"):
        path.unlink()
    assert "worked out again" in cli.json("repair", tmp_path)["notes"][0]
    after = rows(tmp_path, "SELECT utc_s, lat FROM bearings")
    assert [row["utc_s"] for row in after][: len(before)] == before and min(row["lat"] for row in after) > 50


def test_other_programs_can_read_the_descriptions_and_the_journal(recorded):
    with Image.open(min(recorded.glob("captures/*/*-uv.png"))) as image:
        said = json.loads(image.info["skyseam"])
    first = rows(recorded, "SELECT * FROM captures JOIN skylines ON capture = id")[0]
    assert (said["capture"]["utc_s"], said["capture"]["time_source"]) == (first["original_utc_s"], "system")
    assert (said["calibration"], set(said["details"])) == (first["calibration"], {"knee_log", "noise_floor"})
    lines = gzip.decompress(b"".join(path.read_bytes() for path in sorted(recorded.glob("journal/*")))).splitlines()
    assert sum(json.loads(line)["table"] == "bearings" for line in lines) == len(
        rows(recorded, "SELECT * FROM bearings")
    )


@pytest.mark.parametrize("seed", range(6))
def test_damage_to_both_a_journal_and_the_catalogue_costs_no_capture_and_doubles_nothing(folder, recorded, cli, seed):
    rng = random.Random(seed)
    for path, size in ((folder / "catalogue.sqlite", PAGE), (rng.choice(sorted(folder.glob("journal/*"))), 20)):
        spoil(path, rng.randrange(path.stat().st_size // size) * size, rng.randbytes(size))
    cli("repair", folder)
    before, after = contents(recorded), contents(folder)
    assert [row["utc_s"] for row in after["captures"]] == pytest.approx([row["utc_s"] for row in before["captures"]])
    assert after["skylines"] == before["skylines"]
    assert len(after["bearings"]) == pytest.approx(len(before["bearings"]), abs=10)
    assert [line for line in cli.error("verify", folder).splitlines() if "journal/" not in line] == []


def test_a_damaged_image_that_nothing_vouches_for_is_still_named(folder, cli):
    spoil(image := min(folder.glob("captures/*/*-green.png")), 3000, b"rot")
    (folder / "catalogue.sqlite").unlink()
    shutil.rmtree(folder / "journal")
    cli("repair", folder)
    (complaint,) = cli.error("verify", folder).splitlines()
    assert image.name in complaint


def test_images_that_were_removed_by_hand_are_written_off_aloud_and_taken_back(folder, cli):
    (image := min(folder.glob("captures/*/*-uv.png"))).rename(folder.parent / "away")
    assert image.name in cli.json("repair", folder)["notes"][0]
    files = cli.json("verify", folder)["files"]
    (folder.parent / "away").rename(image)
    cli("repair", folder)
    assert cli.json("verify", folder)["files"] == files + 1


def test_images_deleted_for_room_are_not_taken_for_lost(tmp_path, cli):
    async def script(daemon, simulation):
        await asyncio.sleep(500)
        await daemon.bus.ask(FreeSpace(1e-6))

    play(tmp_path, START, script)
    (tmp_path / "catalogue.sqlite").unlink()
    assert cli.json("repair", tmp_path)["notes"] == []
    with DataFolder(tmp_path) as data:
        assert [len(each.bands) for each in data.captures()] == [0, 2]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_a_repair_by_root_leaves_the_catalogue_to_the_folders_owner(folder, cli):
    os.chown(folder, 1234, 1234)
    (folder / "catalogue.sqlite").unlink()
    cli("repair", folder)
    assert (folder / "catalogue.sqlite").stat().st_uid == 1234


def test_a_repair_that_runs_out_of_room_changes_nothing(folder, cli, monkeypatch):
    def full(self):
        raise OSError(errno.ENOSPC, "No space left on device")

    HARMS["header"](folder / "catalogue.sqlite")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    monkeypatch.setattr(Rebuild, "finish", full)
    assert "No space" in cli.error("repair", folder)
    assert {path: path.read_bytes() for path in before} == before and not list(folder.glob(".partial*"))
