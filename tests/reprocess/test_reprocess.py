import asyncio
import shutil
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from recordings import play, record

from skyseam.base.errors import InputError
from skyseam.services.batch import Workers
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.mirror import Attitude
from skyseam.services.reprocess import Edition
from skyseam.services.skyline.method import Default
from skyseam.services.store.catalogue import open_for_writing
from skyseam.services.store.reader import DataFolder

MORNING = "2026-06-21T08:59Z"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Eight captures."""
    folder = tmp_path_factory.mktemp("station")
    record(folder, MORNING, 2300)
    return folder


@pytest.fixture
def folder(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "my dätä")


def contents(folder, edition):
    with DataFolder(folder, edition) as data:
        rows = data.database.execute("SELECT * FROM skylines WHERE edition = ? ORDER BY capture", (edition,))
        return [(tuple(row)[1:], data.mask(data.capture(row["capture"])).tobytes()) for row in rows]


def elevations(folder, edition="original"):
    with DataFolder(folder, edition) as data:
        return data.skylines().elevation_deg


def own_calibration(folder):
    with DataFolder(folder) as data:
        return data.calibration(data.captures()[-1].calibration)


def forget_skylines(folder, where):
    with closing(open_for_writing(folder)) as database, database:
        database.execute(f"DELETE FROM skylines WHERE {where}")


def test_the_same_method_finds_the_same_skylines_and_leaves_the_originals(cli, folder):
    before = contents(folder, "original")
    assert cli.json("reprocess", folder)["reprocessed"] == 8
    assert np.nanmedian(abs(elevations(folder, "reprocessed") - elevations(folder))) < 0.02
    assert contents(folder, "original") == before
    cli("verify", folder)


def test_an_editions_files_are_verified_and_collected(cli, folder, tmp_path):
    cli("reprocess", folder, "--method", "segmented", "--segments", "1", "--edition", "paper")
    assert {row[1] for row, _ in contents(folder, "paper")} == {"segmented(1,3)"}
    assert not np.array_equal(elevations(folder, "paper"), elevations(folder), equal_nan=True)
    cli("collect", folder, "--out", tmp_path / "copy")
    assert contents(tmp_path / "copy", "paper") == contents(folder, "paper")
    cli("report", folder, "--edition", "paper", "--out", tmp_path / "paper.html")
    mask = next((folder / "editions/paper").glob("*/*-mask.png"))
    mask.write_bytes(b"torn")
    assert mask.name in cli.error("verify", folder)


def test_a_north_found_afterwards_turns_the_skylines_and_makes_them_true(cli, folder, tmp_path):
    aligned = replace(own_calibration(folder), attitude=Attitude(90))
    aligned.save(tmp_path / "north.npz")
    (note,) = cli.json("reprocess", folder, "--calibration", tmp_path / "north.npz", "--edition", "north")["notes"]
    assert "--edition north" in note
    assert np.nanmedian(abs(elevations(folder, "north") - np.roll(elevations(folder), 90, axis=1))) < 0.1
    with DataFolder(folder, "north") as data:
        assert data.calibration(data.captures()[0].calibration).id == aligned.id
    assert [cli.json("horizon", folder, "--edition", name)["north"] for name in ("original", "north")] == [
        "relative",
        "true",
    ]
    cli("verify", folder)


def test_darks_alone_keep_the_recorded_geometry_and_are_said_not_to_apply(cli, folder, tmp_path):
    Calibration().with_camera("uv", "sim-uv", (120, 160), black_level=61.0).save(tmp_path / "darks.npz")
    summary = cli.json("reprocess", folder, "--calibration", tmp_path / "darks.npz")
    assert "already fused" in summary["notes"][0]
    assert np.nanmedian(abs(elevations(folder, "reprocessed") - elevations(folder))) < 0.02


@pytest.mark.parametrize(
    ("change", "words"), [({"camera_id": "other"}, "'other', not 'sim-uv'"), ({"width": 200}, "200x120")]
)
def test_a_calibration_of_another_camera_is_refused_in_one_line(cli, folder, tmp_path, change, words):
    own = own_calibration(folder)
    replace(own, cameras={**own.cameras, "uv": replace(own.cameras["uv"], **change)}, struts=None).save(
        tmp_path / "c.npz"
    )
    (line,) = cli.error("reprocess", folder, "--calibration", tmp_path / "c.npz").splitlines()
    assert "capture 1 and 7 more" in line and words in line
    assert cli.json("reprocess", folder)["reprocessed"] == 8  # the name is still free


@pytest.mark.parametrize("where", ["capture < 4", "true"])
def test_captures_that_had_no_skyline_get_one(cli, folder, where):
    before = elevations(folder)
    forget_skylines(folder, where)
    assert cli.json("reprocess", folder)["reprocessed"] == 8
    assert np.nanmedian(abs(elevations(folder, "reprocessed") - before)) < 0.3


def test_it_resumes_to_the_same_result(cli, folder):
    with Edition(folder, "halted", Default()) as edition, closing(edition.fill(Workers())) as outcomes:
        list(islice(outcomes, 3))
    summary = cli.json("reprocess", folder, "--edition", "halted")
    assert (summary["resumed"], summary["reprocessed"]) == (3, 5)
    cli("reprocess", folder, "--edition", "whole")
    assert contents(folder, "halted") == contents(folder, "whole")


def test_one_damaged_or_absent_image_stops_nothing_else(cli, folder):
    images = sorted(folder.glob("captures/*/*-uv.png"))
    sound = images[2].read_bytes()
    images[2].write_bytes(sound[:-9])
    with closing(open_for_writing(folder)) as database, database:
        database.execute("UPDATE files SET deleted = 1 WHERE capture = 1")
    summary = cli.json("reprocess", folder, status=1)
    assert (summary["reprocessed"], summary["without_images"]) == (6, 1)
    assert summary["failed"] == [f"capture 3: {images[2]}: cut short by 9 bytes"]
    images[2].write_bytes(sound)
    assert cli.json("reprocess", folder)["reprocessed"] == 1


def test_an_edition_is_never_mixed_or_misnamed(cli, folder, tmp_path):
    assert cli.json("reprocess", folder, "--start", "2026-06-21T09:22Z")["reprocessed"] == 3
    assert "made with method default" in cli.error("reprocess", folder, "--method", "segmented")
    for name in ("original", "../up", "North", ""):
        assert "an edition's name" in cli.error("reprocess", folder, "--edition", name)
    with Edition(folder, "busy", Default()), pytest.raises(InputError, match="another `skyseam reprocess`"):
        Edition(folder, "busy", Default())
    (tmp_path / "empty").mkdir()
    assert "not a data folder" in cli.error("reprocess", tmp_path / "empty")
    assert not any((tmp_path / "empty").iterdir())


def test_it_runs_beside_a_recording_daemon(cli, tmp_path):
    async def script(daemon, simulation):
        await asyncio.sleep(800)
        during = cli.json("reprocess", tmp_path)
        await asyncio.sleep(600)
        return during, dict(daemon.events.open)

    during, faults = play(tmp_path, MORNING, script)
    after = cli.json("reprocess", tmp_path)
    assert (during["reprocessed"], after["resumed"], after["reprocessed"], faults) == (3, 3, 2, {})
    cli("verify", tmp_path)


def test_processes_give_the_same_bytes_as_one(cli, folder):
    cli("reprocess", folder, "--edition", "one")
    cli("reprocess", folder, "--edition", "two", "--jobs", 2)
    assert contents(folder, "two") == contents(folder, "one")


def test_a_dask_cluster_gives_the_same_bytes_as_one_process(cli, folder, tmp_path):
    distributed = pytest.importorskip("distributed")
    cli("reprocess", folder, "--edition", "one")
    cli("report", folder, "--out", tmp_path / "one.html")
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, local_directory=tmp_path, **options) as cluster:
        cli("reprocess", folder, "--edition", "many", "--scheduler", cluster.scheduler_address)
        cli("report", folder, "--out", tmp_path / "many.html", "--scheduler", cluster.scheduler_address)
    assert contents(folder, "many") == contents(folder, "one")
    assert (tmp_path / "many.html").read_bytes() == (tmp_path / "one.html").read_bytes()
    cli("verify", folder)
