"""The daemon finds that its catalogue is damaged, replaced or behind, and mends it while it records."""

import asyncio
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from catalogues import LATER, PAGE, START, records_of, root_page, spoil
from recordings import play, record, rows

from skyseam.base.messages import Capture, Skip
from skyseam.services.store import ClockChange, NewCapture, Rebuild, Run, Stamp, StoreWriter, folder_problems, opening
from skyseam.services.store import writer as store_writer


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
