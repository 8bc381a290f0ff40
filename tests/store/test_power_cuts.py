"""A kill keeps the page cache, and a power cut does not. So these tests follow what has really reached the disk."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from recordings import rows

from skyseam.base.messages import Capture
from skyseam.services.store.catalogue import open_for_writing
from skyseam.services.store.codec import encode_mask
from skyseam.services.store.lock import FolderInUse
from skyseam.services.store.names import capture_stem
from skyseam.services.store.records import NewCapture, Received, Run, Stamp
from skyseam.services.store.stored import store_file
from skyseam.services.store.verify import check_catalogue, check_files
from skyseam.services.store.writer import StoreWriter

NOW = Stamp(5.0, 1.8e9, "gps")


class PowerCut(BaseException):
    pass


class Card:
    """Notes what each fsync makes durable, and cuts the power just before the nth fsync or rename."""

    def __init__(self, monkeypatch, cut_at):
        self.steps_left = cut_at
        self.contents, self.names = {}, {}  # by inode: a file's bytes; a folder's entries
        fsync, replace = os.fsync, os.replace
        monkeypatch.setattr(os, "fsync", lambda descriptor: (self.step(), fsync(descriptor), self.note(descriptor)))
        monkeypatch.setattr(Path, "replace", lambda old, new: (self.step(), replace(old, new)))

    def step(self):
        self.steps_left -= 1
        if self.steps_left < 0:
            raise PowerCut

    def note(self, descriptor):
        path = Path(f"/proc/self/fd/{descriptor}").resolve()
        if path.is_dir():
            self.names[path.stat().st_ino] = {e.name: (e.stat().st_ino, e.is_dir()) for e in path.iterdir()}
        else:
            self.contents[path.stat().st_ino] = path.read_bytes()

    def survivors(self, inode, into):
        for name, (child, is_folder) in self.names.get(inode, {}).items():
            if is_folder:
                (into / name).mkdir()
                self.survivors(child, into / name)
            else:
                (into / name).write_bytes(self.contents.get(child, b""))


def writer_of(folder, token, boot_id="boot"):
    run = Run(token, boot_id, "station", 300, "0", "{}", "")
    return run, StoreWriter(folder, run, NOW, simulated_cameras=False)


def capture(folder, run, number):
    stem = capture_stem(run, number, NOW.utc_s + 86_400 * number)
    files = [
        store_file(folder, f"{stem}-{band}.png", band, encode_mask(np.eye(number + 9))) for band in ("uv", "green")
    ]
    return NewCapture(Capture(number, "slot", False, **vars(NOW)), files)


@pytest.mark.parametrize("cut_at", range(26))
def test_whatever_was_reported_as_stored_outlasts_a_cut_at_any_step(tmp_path, monkeypatch, cut_at):
    folder, after = tmp_path / "data", tmp_path / "after"
    folder.mkdir(), after.mkdir()
    card, stored, writer = Card(monkeypatch, cut_at), 0, None
    with pytest.raises(PowerCut):
        run, writer = writer_of(folder, "aaaa")
        while True:
            writer.write([Received("outside", b"$line\r\n", 1.0), capture(folder, run, stored + 1)], NOW)
            stored += 1
    monkeypatch.undo()

    # Only what was synced is left, beside a catalogue that SQLite itself syncs at each commit.
    card.survivors(folder.stat().st_ino, after)
    for path in folder.glob("catalogue.sqlite*"):
        shutil.copy(path, after)
    if writer:
        writer.close()
    run, writer = writer_of(after, "bbbb", "next boot")
    writer.write([capture(after, run, 1)], NOW)
    writer.close()

    assert [*check_catalogue(after), *filter(None, check_files(after))] == []
    query = "SELECT count(*) AS files FROM files JOIN captures ON capture = captures.id GROUP BY run, number"
    files = [row["files"] for row in rows(after, query)]
    assert files[:stored] == [2] * stored and files[stored:] in ([2], [1, 2], [2, 2])  # with the one under way
    assert len(list(after.glob("captures/*/*"))) == sum(files)
    assert sum(path.read_bytes().count(b"$line") for path in after.glob("nmea/*")) >= stored
    assert stored >= (cut_at - 9) // 11


def test_the_catalogue_syncs_every_commit(tmp_path):
    database = open_for_writing(tmp_path)
    settings = [database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "synchronous")]
    database.close()
    assert settings == ["wal", 2]


def test_the_next_start_tells_a_crash_from_a_power_cut(tmp_path):
    for token, boot_id, ending in (("a", "1", None), ("b", "1", None), ("c", "2", "stopped"), ("d", "3", None)):
        _, writer = writer_of(tmp_path, token, boot_id)
        writer.write([], NOW, ending)
        writer.close()
    endings = [row["ending"] for row in rows(tmp_path, "SELECT * FROM runs")]
    assert endings == ["crashed or killed", "power cut or reset", "stopped", None]


def test_a_second_writer_is_refused(tmp_path):
    _, first = writer_of(tmp_path, "a")
    with pytest.raises(FolderInUse):
        writer_of(tmp_path, "b")
    first.close()
