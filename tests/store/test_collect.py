import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest
from recordings import play, record, rows

from skyseam.services.store.reader import DataFolder

LATER = "2026-06-21T10:13Z"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    record(folder := tmp_path_factory.mktemp("recorded"), "2026-06-21T09:58Z", 800)
    return folder


@pytest.fixture
def folders(recorded, tmp_path, cli):
    """A unit's folder with three captures, and its copy."""
    unit = shutil.copytree(recorded, tmp_path / "my données?#")
    cli("collect", unit, "--out", tmp_path / "copy")
    return unit, tmp_path / "copy"


def test_it_resumes_and_mends(folders, cli):
    unit, copy = folders
    kept, spoilt = sorted(copy.glob("captures/*/*"))[:2]
    spoilt.write_bytes(b"torn")
    before = kept.stat().st_ino
    record(unit, LATER, 200)
    cli("collect", unit, "--out", copy)
    cli("verify", copy)
    assert (cli.json("status", "--data", copy)["captures"], kept.stat().st_ino) == (4, before)


def test_it_will_not_bury_another_recording_or_a_longer_one(folders, tmp_path, cli):
    async def script(daemon, simulation):
        await asyncio.sleep(200)
        cli("collect", unit, "--out", copy)
        assert "daemon is recording" in cli.error("collect", copy, "--out", unit)
        await asyncio.sleep(300)

    unit, copy = folders
    play(unit, LATER, script)
    assert "more of this one" in cli.error("collect", copy, "--out", unit)
    record(tmp_path / "other", LATER, 10)
    assert "another recording" in cli.error("collect", tmp_path / "other", "--out", copy)
    assert "inside" in cli.error("collect", unit, "--out", unit / "copy")


@pytest.mark.parametrize(("harm", "out"), [("emptied", "second"), ("deleted", "copy"), ("a page", "copy")])
def test_the_files_come_whatever_the_catalogue_and_the_damage_is_told(folders, tmp_path, cli, harm, out):
    unit, _ = folders
    record(unit, LATER, 200)
    (unit / "calibration.npz").write_bytes(b"north")
    catalogue = bytearray((path := unit / "catalogue.sqlite").read_bytes())
    catalogue[-4096:] = bytes(4096)
    path.unlink() if harm == "deleted" else path.write_bytes(catalogue if harm == "a page" else b"")
    assert "the copy's catalogue was rebuilt" in cli.error("collect", unit, "--out", tmp_path / out)
    cli("verify", tmp_path / out)
    with DataFolder(tmp_path / out) as data:
        assert [len(each.bands) for each in data.captures()] == [2] * 4
    assert (tmp_path / out / "calibration.npz").read_bytes() == b"north"
    cli("repair", unit)
    cli("collect", unit, "--out", tmp_path / out)


def test_the_copy_keeps_its_editions_and_the_images_that_the_unit_has_deleted(folders, cli):
    unit, copy = folders
    cli("reprocess", copy, "--edition", "paper", "--method", "segmented")
    with closing(sqlite3.connect(unit / "catalogue.sqlite")) as database, database:
        database.execute("UPDATE files SET deleted = 1 WHERE capture IS NOT NULL")
    shutil.rmtree(unit / "captures")
    record(unit, LATER, 200)
    cli("collect", unit, "--out", copy)
    cli("verify", copy)
    with DataFolder(copy, "paper") as data:
        assert [len(each.bands) for each in data.captures()] == [2] * 4
        assert data.mask(data.captures()[0]).any()
    assert len(rows(copy, "SELECT * FROM skylines WHERE edition = 'paper'")) == 3


def test_a_damaged_file_is_named_and_the_rest_are_copied(folders, tmp_path, cli):
    unit, _ = folders
    (victim := min(unit.glob("captures/*/*"))).unlink()
    victim.mkdir()
    assert f"{victim.name}: unreadable" in cli.error("collect", unit, "--out", tmp_path / "second")
    assert len(cli.error("verify", tmp_path / "second").splitlines()) == 1
