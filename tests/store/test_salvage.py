"""What can be had from a damaged catalogue's pages, which is all that format 1 has."""

import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from catalogues import HARMS, TABLES, contents
from recordings import record, rows, unix

from skyseam.services.store.pages import Pages
from skyseam.services.store.reader import DataFolder

RELEASED = Path(__file__).with_name("format-1")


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
