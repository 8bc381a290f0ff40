"""Format 1 as it was released, taken through the real steps and through a made-up later one."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from skyseam.base.messages import STORED, Skip
from skyseam.services.store import catalogue, migrations
from skyseam.services.store.catalogue import open_for_writing, reading
from skyseam.services.store.folder import StoredFolder
from skyseam.services.store.migrations import stored_version, upgrade

RELEASED = Path(__file__).with_name("format-1")
LATER_STEP = """
ALTER TABLE captures ADD COLUMN tilt_deg REAL; ALTER TABLE files ADD COLUMN store TEXT DEFAULT 'card';
CREATE TABLE sites (name TEXT, height_m REAL)"""

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture(params=["today", "later"])
def latest(request, monkeypatch):
    """The current format's number. The later one adds columns, a table and a message's field."""
    if request.param == "later":
        monkeypatch.setitem(STORED, "skips", Skip)  # so that it is put back

        class LaterSkip(Skip, frozen=True):
            sun_deg: float | None = None

        monkeypatch.setattr(migrations, "STEPS", (*migrations.STEPS, LATER_STEP))
        monkeypatch.setattr(catalogue, "VERSION", len(migrations.STEPS))
    return len(migrations.STEPS)


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "old")


def schema(folder):
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        query = "SELECT m.name, c.name, c.type FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
        return stored_version(database), set(database.execute(query))


def contents(folder, tables):
    with reading(folder) as database:
        rows = {table: database.execute(f"SELECT * FROM {table}").fetchall() for table in tables}
    return {table: [{k: v for k, v in dict(row).items() if k != "rowid"} for row in rows[table]] for table in rows}


def tables_of(folder):
    return {table for table, column, _ in schema(folder)[1] if column}


def test_an_upgraded_catalogue_is_like_a_new_one_and_keeps_every_row(old, tmp_path, latest):
    with closing(sqlite3.connect(old / "catalogue.sqlite")) as database:
        before = {table: database.execute(f"SELECT * FROM {table}").fetchall() for table in tables_of(old)}
    assert schema(old)[0] == 1 and len(before["bearings"]) == 51
    for folder in (old, tmp_path):
        open_for_writing(folder).close()
    assert schema(old) == schema(tmp_path) and schema(old)[0] == latest
    for table, rows in contents(old, before).items():
        assert [tuple(new.values())[: len(was)] for new, was in zip(rows, before[table], strict=True)] == before[table]


@pytest.mark.parametrize("writable", [True, False])
def test_a_reader_sees_an_old_folder_as_if_upgraded_and_changes_nothing(old, tmp_path, latest, writable, monkeypatch):
    upgraded = shutil.copytree(RELEASED, tmp_path / "upgraded")
    open_for_writing(upgraded).close()
    monkeypatch.setattr(os, "access", lambda path, mode: writable)  # root may write anywhere
    assert contents(old, tables_of(upgraded)) == contents(upgraded, tables_of(upgraded))
    with StoredFolder(old) as ours, StoredFolder(upgraded) as theirs:
        assert repr(ours.table("captures")) == repr(theirs.table("captures"))
        assert ours.database.execute("SELECT max(rowid) FROM captures").fetchone()[0] == 1
    assert (old / "catalogue.sqlite").read_bytes() == (RELEASED / "catalogue.sqlite").read_bytes()
    assert writable or sorted(os.listdir(old)) == sorted(os.listdir(RELEASED))  # noqa: PTH208


def upgrade_until_killed(folder, statements):
    """In a child process, which is killed before that many statements have run. Returns whether it was."""
    if not (child := os.fork()):
        try:
            database, done = sqlite3.connect(folder / "catalogue.sqlite"), count()
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA cache_size = 0")  # uncommitted pages spill

            def trace(sql):
                if "pragma_table_info" not in sql and not sql.startswith("--") and next(done) == statements:
                    os.kill(os.getpid(), signal.SIGKILL)

            database.set_trace_callback(trace)
            upgrade(database)
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def test_a_kill_at_any_statement_leaves_a_whole_format_and_the_next_start_finishes(old, tmp_path, latest):
    open_for_writing(old).close()
    tables, left = tables_of(old), {}
    for statements in count():
        folder = shutil.copytree(RELEASED, tmp_path / str(statements))
        was_killed = upgrade_until_killed(folder, statements)
        assert contents(folder, tables) == contents(old, tables)
        version, parts = schema(folder)
        assert left.setdefault(version, parts) == parts
        open_for_writing(folder).close()
        assert schema(folder) == schema(old) and contents(folder, tables) == contents(old, tables)
        if not was_killed:
            break
    assert sorted(left) == list(range(1, latest + 1))


def test_a_step_that_fails_is_undone(old, monkeypatch):
    open_for_writing(old).close()
    before = schema(old)
    monkeypatch.setattr(migrations, "STEPS", (*migrations.STEPS, f"{LATER_STEP}; DROP TABLE absent"))
    with pytest.raises(sqlite3.OperationalError, match="absent"):
        open_for_writing(old)
    assert schema(old) == before


def test_format_2_finds_the_oldest_kept_images_without_passing_the_deleted_ones(old):
    query = "EXPLAIN QUERY PLAN SELECT * FROM files WHERE capture IS NOT NULL AND NOT deleted ORDER BY id LIMIT 1000"
    with closing(open_for_writing(old)) as database:
        assert "files_kept" in database.execute(query).fetchone()["detail"]
