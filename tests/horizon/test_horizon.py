import csv
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from recordings import record
from written_skylines import ALIGNED, AZIMUTH_DEG, JUNE_UTC_S, RELATIVE, SLOT_S, hills, noisy, write_skylines

from skyseam.base.arrays import wrap_deg
from skyseam.drivers.sim.grid import Grid
from skyseam.services.horizon.combine import find_horizon
from skyseam.services.horizon.motion import fit_motion
from skyseam.services.horizon.series import quantiles
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.mirror import Attitude
from skyseam.services.store.catalogue import open_for_writing
from skyseam.services.store.reader import DataFolder


def horizon_of(folder, edition="original"):
    with DataFolder(folder, edition) as data:
        return find_horizon(data)


def knocked(folder):
    return write_skylines(folder, np.vstack([noisy(hills(), 300), noisy(hills(AZIMUTH_DEG + 12), 200)]))


def as_edition(folder, name, calibration, since_id=0):
    """The same skylines, as though found again under a calibration."""
    write_skylines(folder, [hills()], calibration, first_slot=5000, mode="route")  # which stores that calibration
    with closing(open_for_writing(folder)) as database, database:
        cells = "?, capture, method, ?, 1, flags, elevation_deg, confidence, at_least"
        query = f"INSERT INTO skylines SELECT {cells} FROM skylines WHERE edition = 'original' AND capture > ?"
        database.execute(query, (name, calibration.id, since_id))


def test_a_recorded_morning_gives_the_simulators_skyline(tmp_path):
    world = record(tmp_path, "2026-06-21T08:00Z", 3600, "sim.size=[400, 300]").world
    horizon = horizon_of(tmp_path)
    truth_deg = world.skyline_deg(len(horizon.azimuth_deg))
    assert np.nanmedian(abs(horizon.elevation_deg - truth_deg)) < 0.6
    outline = np.mean(np.cos(np.radians(truth_deg.clip(0))) ** 2)
    assert horizon.outline_sky_view_factor == pytest.approx(outline, abs=0.01)
    grid = Grid(180, 720, 90, 0)
    through_trees = np.average(
        world.sky_fraction(grid).mean(axis=1), weights=np.sin(np.radians(2 * grid.elevations_deg))
    )
    assert horizon.sky_view_factor == pytest.approx(through_trees, abs=0.005)
    assert (horizon.north, horizon.simulated, horizon.changes) == ("relative", True, [])


def test_the_median_and_its_spread_leave_out_flagged_skylines_and_other_modes(tmp_path):
    write_skylines(tmp_path, noisy(hills(), 200), flags=("no_green",))
    write_skylines(tmp_path, noisy(hills() + 9, 300), first_slot=200, flags=("fog",))
    write_skylines(tmp_path, noisy(hills() + 9, 300), first_slot=500, mode="route")
    horizon = horizon_of(tmp_path)
    assert (horizon.captures, horizon.flagged, horizon.changes) == (200, {"fog": 300}, [])
    assert horizon.elevation_deg == pytest.approx(hills(), abs=0.06)
    assert np.mean(horizon.high_deg - horizon.low_deg) == pytest.approx(2 * 1.2816 * 0.15, abs=0.02)


def test_a_level_wall_has_the_textbook_sky_view(tmp_path):
    horizon = horizon_of(write_skylines(tmp_path, [np.full(360, 30)]))
    assert (horizon.sky_view_factor, horizon.visible_sky_fraction) == pytest.approx((0.75, 0.5))


def test_ground_below_the_level_adds_no_sky(tmp_path):
    assert horizon_of(write_skylines(tmp_path, [np.full(360, -5)])).sky_view_factor == 1


def test_skylines_of_two_widths_combine(tmp_path):
    write_skylines(tmp_path, noisy(np.full(360, 10.0), 30))
    horizon = horizon_of(write_skylines(tmp_path, noisy(np.full(720, 10.0), 30), first_slot=30))
    assert (horizon.captures, len(horizon.elevation_deg)) == (60, 720)


@pytest.mark.parametrize(("count", "felled_at"), [(2000, 777), (2000, 1700), (2000, 300), (600, 301)])
def test_a_felled_tree_is_timed_to_the_capture_and_leaves_the_horizon(tmp_path, count, felled_at):
    rows = noisy(hills(), count)
    rows[:felled_at, np.r_[355:360, 0:7]] += 8
    horizon = horizon_of(write_skylines(tmp_path, rows))
    (change,) = horizon.changes
    assert (change.kind, change.by_utc_s, change.after_utc_s) == (
        "local",
        JUNE_UTC_S + felled_at * SLOT_S,
        change.by_utc_s - SLOT_S,
    )
    assert change.words.startswith("azimuth 355 to 7 is up to 8.") and change.words.endswith("lower")
    assert (horizon.captures, horizon.north) == (count - felled_at, "true")
    assert horizon.elevation_deg == pytest.approx(hills(), abs=0.15)


def test_what_passes_or_returns_each_day_is_no_change(tmp_path):
    rows = noisy(hills(), 5 * 190 + 130)  # it ends in the sun on the wall
    for day in range(6):
        rows[day * 190 + 80 : day * 190 + 130, 100:140] -= 10  # four hours of a sunlit wall taken for sky
    rows[300:340, 200:206] += 15  # a bird
    rows[500:530] += 5
    assert horizon_of(write_skylines(tmp_path, rows)).changes == []


def test_a_few_hours_show_a_knock_but_cannot_tell_a_felled_tree_from_the_light(tmp_path):
    rows = noisy(hills(), 60)
    rows[31:, 100:150] -= 8
    assert horizon_of(write_skylines(tmp_path / "light", rows)).changes == []
    rows[31:] = noisy(hills() + 1.5 * np.sin(np.radians(AZIMUTH_DEG)), 29)
    (change,) = horizon_of(write_skylines(tmp_path / "knock", rows)).changes
    assert (change.index, change.words) == (31, "the instrument turned 0.0 deg and tilted 1.5 deg")


def test_two_changes_are_both_found(tmp_path):
    rows = np.vstack([noisy(hills(), 700), noisy(hills(AZIMUTH_DEG - 40), 400)])
    rows[400:700, 50:60] += 5
    rows[700:, 90:100] += 5
    changes = horizon_of(write_skylines(tmp_path, rows)).changes
    assert [(change.index, change.kind) for change in changes] == [(400, "local"), (700, "moved")]
    assert changes[1].words == "the instrument turned 40.0 deg anticlockwise and tilted 0.0 deg"


def test_another_site_is_a_move(tmp_path):
    write_skylines(tmp_path, noisy(hills(), 100))
    horizon = horizon_of(write_skylines(tmp_path, noisy(hills(2 * AZIMUTH_DEG) + 14, 50), first_slot=100, site=(40, 3)))
    assert [change.kind for change in horizon.changes] == ["moved"]
    assert (horizon.site, horizon.north) == ((40, 3), "relative")


@given(st.floats(-179, 179), st.floats(0, 4), st.floats(0, 360))
def test_any_turn_and_tilt_is_recovered(turn_deg, tilt_deg, towards_deg):
    after = hills(AZIMUTH_DEG + turn_deg) + tilt_deg * np.cos(np.radians(AZIMUTH_DEG - towards_deg))
    after[30:38] = np.nan
    motion = fit_motion(hills(), after)
    assert abs(wrap_deg(motion.turn_deg - turn_deg)) < 0.11 and motion.tilt_deg == pytest.approx(tilt_deg, abs=0.05)


@given(arrays(float, (7, 3), elements=st.floats(-20, 45) | st.just(np.nan)))
def test_quantiles_agree_with_numpy(values):
    values[0] = 1
    assert quantiles(values, 0.1, 0.5) == pytest.approx(np.nanquantile(values, (0.1, 0.5), axis=0))


def test_relative_azimuths_reach_no_other_program(cli, tmp_path):
    folder = write_skylines(tmp_path / "data", noisy(hills(), 5), RELATIVE)
    summary = cli.json("horizon", folder, "--out", tmp_path / "out")
    assert (summary["north"], summary["months"]) == ("relative", [])
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"horizon.csv", "changes.csv", "horizon.png"}
    assert {row["north"] for row in csv.DictReader((tmp_path / "out/horizon.csv").read_text().splitlines())} == {
        "relative"
    }


def test_a_given_north_turns_the_horizon(tmp_path):
    with DataFolder(write_skylines(tmp_path, [hills()], RELATIVE)) as data:
        horizon = find_horizon(data, north_deg=70)
    assert horizon.north == "true" and horizon.elevation_deg == pytest.approx(hills(AZIMUTH_DEG + 70), abs=1e-4)


def test_a_knock_spoils_north_even_from_before_the_period(cli, tmp_path):
    knocked(tmp_path)
    summary = cli.json("horizon", tmp_path, "--start", "2026-06-02T06:00Z")
    assert (summary["north"], summary["months"], summary["captures"]) == ("relative", [], 140)
    assert summary["changes"][0]["change"].startswith("the instrument turned 12.0 deg clockwise")
    earlier = cli.json("horizon", tmp_path, "--end", "2026-06-01T20:00Z")
    assert (earlier["north"], earlier["captures"]) == ("true", 241)


def test_only_a_new_north_mends_a_knock(cli, tmp_path):
    new_north = Calibration(mirror=ALIGNED.mirror, attitude=Attitude(12))
    knocked(tmp_path)
    as_edition(tmp_path, "same-north", ALIGNED.with_parts({"dark": 1.0}), since_id=300)
    as_edition(tmp_path, "across", new_north)
    as_edition(tmp_path, "after", new_north, since_id=300)
    assert [horizon_of(tmp_path, name).north for name in ("same-north", "across", "after")] == [
        "relative",
        "relative",
        "true",
    ]
    assert cli.json("horizon", tmp_path, "--edition", "across", "--end", "2026-06-01T20:00Z")["north"] == "relative"


def test_skylines_from_before_north_was_found_are_not_mixed_in(tmp_path):
    write_skylines(tmp_path, noisy(hills(AZIMUTH_DEG + 90), 100), RELATIVE)
    write_skylines(tmp_path, noisy(hills(), 2), ALIGNED, first_slot=100)
    horizon = horizon_of(write_skylines(tmp_path, noisy(hills(), 2), ALIGNED.with_parts({"dark": 1.0}), first_slot=102))
    assert (horizon.captures, horizon.north, [each.kind for each in horizon.changes]) == (4, "true", ["recalibrated"])


def test_what_gives_no_horizon_says_why(cli, tmp_path):
    assert "no images here" in cli.error("horizon", tmp_path)
    assert "station mode" in cli.error("horizon", write_skylines(tmp_path / "a", [hills()], mode="route"))
    assert "flagged (1 dew)" in cli.error("horizon", write_skylines(tmp_path / "b", [hills()], flags=("dew",)))
    assert "unknown at every" in cli.error("horizon", write_skylines(tmp_path / "c", [np.full(360, np.nan)]))
    sound = write_skylines(tmp_path / "d", [hills()])
    assert "between --start and --end" in cli.error("horizon", sound, "--start", "2026-06-01 00:01")
    assert "--end" in cli.error("horizon", sound, "--end", "soon", status=2)
    assert "nan" in cli.error("horizon", sound, "--north-deg", "nan", status=2)
    assert "no skylines named" in cli.error("horizon", sound, "--edition", "other")
