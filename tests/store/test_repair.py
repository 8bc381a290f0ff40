"""Whatever happens to the catalogue, the same records come back."""

import asyncio
import errno
import gzip
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from recordings import fault, play, record, rows, unix

from skyseam.base.messages import STORED, Capture, Skip
from skyseam.device.requests import Flush, FreeSpace
from skyseam.drivers.nmea_out import rmc
from skyseam.services.store import ClockChange, NewCapture, Rebuild, Run, Stamp, StoreWriter, folder_problems, opening
from skyseam.services.store import writer as store_writer
from skyseam.services.store.pages import Pages
from skyseam.services.store.reader import DataFolder

START, LATER = "2026-06-21T09:58Z", "2026-06-21T10:13Z"  # slots come 120, 420, 720 ... seconds later
RELEASED = Path(__file__).with_name("format-1")
TABLES = ("runs", "captures", "skylines", *STORED)
PAGE = 4096


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Two boots. The first takes a capture while its clock is nine days out, and has no fix until later."""
    folder = tmp_path_factory.mktemp("recorded")
    silent = 'sim.faults=[{part="outside", kind="silent", after_s=0, for_s=200}]', "gps.inside.driver=none"
    record(folder, START, 500, *silent, "storage.raw_every=2", clock_error_s=-9 * 86_400)
    record(folder, LATER, 200)
    assert rows(folder, "SELECT * FROM captures")[0]["original_utc_s"] < unix(START) - 8 * 86_400
    return folder


@pytest.fixture
def folder(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "my données?#")


def contents(folder, tables=TABLES):
    found = {table: rows(folder, f"SELECT * FROM {table} ORDER BY rowid") for table in tables}
    query = "SELECT path, kind, capture, size, sha256, details FROM files WHERE NOT deleted ORDER BY path"
    return found | {"files": rows(folder, query)}


def spoil(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def root_page(folder, table):
    return rows(folder, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")[0]["rootpage"]


HARMS = {
    "emptied": lambda path: path.write_bytes(b""),
    "deleted": Path.unlink,
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "header": lambda path: spoil(path, 0, bytes(PAGE)),
    **{
        table: lambda path, table=table: spoil(path, (root_page(path.parent, table) - 1) * PAGE, b"\xa5" * PAGE)
        for table in ("runs", "captures", "files", "skylines", "bearings", "events")
    },
}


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


@pytest.mark.parametrize("harm", ["header", "runs", "captures", "files", "bearings"])
def test_format_1_is_salvaged_page_by_page(tmp_path, cli, harm):
    HARMS[harm]((folder := shutil.copytree(RELEASED, tmp_path / "old")) / "catalogue.sqlite")
    notes = " ".join(cli.json("repair", folder)["notes"])
    cli("verify", folder)
    with DataFolder(folder) as data:
        (capture,) = data.captures()
        assert capture.utc_s == pytest.approx(unix("2026-06-21T10:00Z"), abs=0.01)
        assert (capture.time_source == "file name") == (harm == "captures") == ("only by their files" in notes)
        assert np.nanmean(data.skylines().elevation_deg[0]) == pytest.approx(16.190416, abs=1e-4)
        assert (data.image(capture).log.mean() != pytest.approx(8.594642, abs=1e-4)) == (harm == "files")
        assert ("up to a factor" in notes) == (harm == "files")
        assert len(data.bearings().utc_s) == pytest.approx(51, abs=10 * (harm == "bearings"))


def test_format_1_without_its_catalogue_gives_what_it_can_and_says_what_it_cannot(tmp_path, cli):
    ((folder := shutil.copytree(RELEASED, tmp_path / "old")) / "catalogue.sqlite").write_bytes(b"")
    notes = " ".join(cli.json("repair", folder)["notes"])
    assert all(words in notes for words in ("files' names", "skyseam reprocess", "up to a factor", "lost their config"))
    cli("verify", folder)
    cli("reprocess", folder)
    with DataFolder(folder, "reprocessed") as ours, DataFolder(RELEASED) as theirs:
        assert np.ptp(ours.image(ours.captures()[0]).log - theirs.image(theirs.captures()[0]).log) < 1e-4
        assert np.nanmean(ours.skylines().elevation_deg) == pytest.approx(16.19, abs=1)
        assert ours.bearings().lat == pytest.approx(52.04, abs=1e-3) and len(ours.bearings().lat) > 40


@pytest.mark.parametrize("by", ["daemon", "repair"])
def test_format_1_gets_journals_and_then_outlives_its_catalogue(tmp_path, cli, by):
    folder = shutil.copytree(RELEASED, tmp_path / "old")
    record(folder, "2026-06-21T10:01Z", 130) if by == "daemon" else cli("repair", folder)
    before = contents(folder, set(TABLES) - {"bearings"})
    (folder / "catalogue.sqlite").unlink()
    cli("repair", folder)
    assert contents(folder, set(TABLES) - {"bearings"}) == before
    assert len(rows(folder, "SELECT * FROM bearings WHERE run = 1")) == pytest.approx(51, abs=10)


def test_pages_give_what_sqlite_stored_of_every_type_and_size(tmp_path):
    rng = random.Random(0)
    values = [
        [rng.randint(-(2**bits), 2**bits - 1), rng.random(), "é" * rng.randrange(99), rng.randbytes(size), None]
        for bits in range(64)
        for size in (0, rng.randrange(3900, 4100), rng.randrange(20_000))
    ]
    with closing(sqlite3.connect(tmp_path / "base")) as database:
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF; CREATE TABLE t (a, b, c, d, e)")
        for _ in range(2):  # the first lot stays on free pages, and some of the second only in the log
            database.execute("DELETE FROM t")
            database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", values := values[:-20])
            database.commit()
        with Pages(tmp_path / "base") as pages:
            assert [row for _, row in sorted(each for page in pages.leaves() for each in pages.rows(page))] == values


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


def back_up(folder, to):
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as live, closing(sqlite3.connect(to)) as copy:
        live.backup(copy)


def restore_by_sqlite(backup, folder):
    with closing(sqlite3.connect(backup)) as old, closing(sqlite3.connect(folder / "catalogue.sqlite")) as live:
        old.backup(live)


def drop_out_and_return(backup, folder):
    """The same files under new inodes, as after a remount."""
    shutil.copytree(folder.rename(backup.with_name("gone")), folder)


REPLACEMENTS = {
    "renamed over": lambda backup, folder: backup.replace(folder / "catalogue.sqlite"),
    "copied over": lambda backup, folder: shutil.copyfile(backup, folder / "catalogue.sqlite"),
    "restored": restore_by_sqlite,
    "emptied": lambda backup, folder: (folder / "catalogue.sqlite").write_bytes(b""),
    "deleted": lambda backup, folder: [path.unlink() for path in folder.glob("catalogue.sqlite*")],
    "log deleted": lambda backup, folder: [path.unlink() for path in folder.glob("catalogue.sqlite-*")],
    "remounted": drop_out_and_return,
}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    record(folder := tmp_path_factory.mktemp("undisturbed"), START, 740)
    return folder


def records_of(folder):
    return [
        rows(folder, f"SELECT {columns} ORDER BY rowid")
        for columns in (
            "utc_s, lat FROM bearings",
            "utc_s, number FROM captures",
            "utc_s FROM health",
            "flags FROM skylines",
        )
    ]


@pytest.mark.parametrize("how", REPLACEMENTS)
def test_the_daemon_restores_a_catalogue_that_changes_under_it(tmp_path, undisturbed, cli, how):
    async def script(daemon, simulation):
        await asyncio.sleep(200)
        back_up(folder, tmp_path / "backup")
        await asyncio.sleep(300)
        REPLACEMENTS[how](tmp_path / "backup", folder)
        await asyncio.sleep(240)
        return list(daemon.events.open)

    folder = tmp_path / "data"
    assert play(folder, START, script) == []
    cli("verify", folder)
    assert records_of(folder) == records_of(undisturbed)


def test_a_backup_put_back_between_runs_is_named_and_then_mended(tmp_path, cli):
    async def script(daemon, simulation):
        await asyncio.sleep(200)
        back_up(folder, tmp_path / "backup")
        await asyncio.sleep(300)

    play(folder := tmp_path / "data", START, script)
    (tmp_path / "backup").replace(folder / "catalogue.sqlite")
    assert "does not know" in cli.error("verify", folder) and "does not know" in folder_problems(folder)[0][0]
    record(folder, LATER, 200)
    cli("verify", folder)
    assert [row["run"] for row in rows(folder, "SELECT run FROM captures")] == [1, 1, 2]
    assert [row["ending"] for row in rows(folder, "SELECT ending FROM runs")] == ["stopped"] * 2
    assert folder_problems(folder) == []


def test_what_is_recorded_during_a_repair_is_joined_and_its_clock_corrects_the_earlier_rows(tmp_path):
    def write(writer, number, *more):
        stamp = Stamp(100.0 * number, 100.0 * number, "system")
        capture = NewCapture(Capture(number, "slot", False, **vars(stamp)), [])
        writer.write([capture, Skip(str(number), **vars(stamp)), *more], stamp)

    def writer_of(token):
        return closing(
            StoreWriter(tmp_path, Run(token, "boot", "station", 100, "0", "{}", ""), Stamp(1, 1, "system"), False)
        )

    with writer_of("aa") as writer:
        write(writer, 1)
    (tmp_path / "catalogue.sqlite").write_bytes(b"")
    with writer_of("bb") as writer:
        write(writer, 2)
        with Rebuild(tmp_path, "bb") as rebuild:
            list(rebuild.gather())
            write(writer, 3, ClockChange("gps", 1e9, 1e9, ("system",)))
            rebuild.finish()
        writer.join_rebuilt()
    for table in ("captures", "skips"):
        assert [row["utc_s"] - 1e9 for row in rows(tmp_path, f"SELECT * FROM {table}")] == [100, 200, 300]


def test_a_capture_that_a_crash_left_uncatalogued_is_taken_up(tmp_path, undisturbed, cli):
    record(tmp_path, START, 120.9 + 300, killed=True)
    with closing(sqlite3.connect(tmp_path / "catalogue.sqlite")) as database, database:
        for table in ("files WHERE capture", "skylines WHERE capture", "captures WHERE id"):
            database.execute(f"DELETE FROM {table} = 2")
    mask = max(tmp_path.glob("captures/*/*-mask.png"))
    mask.rename(mask.with_name(f".partial-77-{mask.name}"))
    cli("verify", tmp_path)
    record(tmp_path, LATER, 10)
    cli("verify", tmp_path)
    query = "SELECT utc_s, elevation_deg FROM captures JOIN skylines ON capture = id LIMIT 2"
    assert rows(tmp_path, query) == rows(undisturbed, query)
    assert not list(tmp_path.glob("catalogue.*-*.sqlite"))


@pytest.mark.parametrize(
    ("kind", "where"), [("full", "data/held.bin"), ("unmounted", "/held-"), ("read_only", "/held-")]
)
def test_a_stop_without_a_disk_says_so_and_loses_nothing(tmp_path, undisturbed, cli, kind, where):
    async def script(daemon, simulation):
        await asyncio.sleep(740)
        return daemon.recorder

    folder = tmp_path / "data"
    assert where in play(folder, START, script, fault("disk", kind, 300)).unstored
    assert kind != "full" or "could not store" in cli.error("verify", folder)
    record(folder, "2026-06-21T10:11Z", 1)
    cli("verify", folder)
    for ours, theirs in zip(records_of(folder), records_of(undisturbed), strict=True):
        assert ours[: len(theirs)] == theirs
    assert rows(folder, "SELECT ending FROM runs")[0]["ending"] == "stopped while the disk was full or away"


def test_a_stop_on_a_slow_disk_stores_everything_once(tmp_path, cli):
    async def script(daemon, simulation):
        await daemon.bus.ask(Flush())
        await asyncio.sleep(30)
        return daemon.recorder

    for after_s in (29.9, 5):  # the last write ends in time; or it waits behind another, and does not
        folder = tmp_path / str(after_s)
        recorder = play(folder, START, script, "mode=flight", fault("disk", "slow", after_s))
        asyncio.run(recorder.release())  # as the end of its process would
        assert (recorder.unstored is None) == (after_s > 5)
        record(folder, LATER, 1, "mode=flight")
        cli("verify", folder)
        times_s = [row["utc_s"] - unix(START) for row in rows(folder, "SELECT utc_s FROM bearings WHERE run = 1")]
        assert times_s[-20:] == list(range(10, 30))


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


@pytest.mark.parametrize("is_large", [False, True])
def test_damage_that_recording_never_meets_is_found_too(folder, cli, monkeypatch, is_large):
    for module in (opening, store_writer) if is_large else ():
        monkeypatch.setattr(module, "QUICKLY_CHECKED_BYTES", 0)
    spoil(folder / "catalogue.sqlite", (root_page(folder, "trail") - 1) * PAGE, bytes(PAGE))
    record(folder, "2026-07-01T23:00Z", 200 if is_large else 5)
    cli("verify", folder)


def test_a_running_daemon_does_the_repair_that_is_asked_for(folder, cli):
    (image := min(folder.glob("captures/*/*-uv.png"))).unlink()
    settings = "mode=station", "capture.interval_s=86400", "panel.driver=none"
    command = [Path(sys.executable).with_name("skyseam"), "run", "--simulate", "--data", folder]
    with subprocess.Popen([*command, *(f"--set={each}" for each in settings)], stderr=subprocess.PIPE) as daemon:
        try:
            next(line for line in daemon.stderr if b"started" in line)
            rebuilt, missing = cli.json("repair", folder)["notes"]
            assert "rebuilt, with 3 captures" in rebuilt and image.name in missing
        finally:
            daemon.terminate()
            daemon.communicate()
    cli("verify", folder)
    assert daemon.returncode == 0 and len(rows(folder, "SELECT * FROM runs")) == 3


def test_a_repair_that_runs_out_of_room_changes_nothing(folder, cli, monkeypatch):
    def full(self):
        raise OSError(errno.ENOSPC, "No space left on device")

    HARMS["header"](folder / "catalogue.sqlite")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    monkeypatch.setattr(Rebuild, "finish", full)
    assert "No space" in cli.error("repair", folder)
    assert {path: path.read_bytes() for path in before} == before and not list(folder.glob(".partial*"))
