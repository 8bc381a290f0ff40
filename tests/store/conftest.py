"""Recordings that several files' tests start from."""

import shutil

import pytest
from catalogues import LATER, START
from recordings import record, rows, unix


@pytest.fixture(scope="session")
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


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    record(folder := tmp_path_factory.mktemp("undisturbed"), START, 740)
    return folder
