import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from place_scenes import frame, map_of, panorama, skyline

from skyseam.base.arrays import wrap_deg
from skyseam.base.errors import InputError
from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.journeys import Site, route
from skyseam.drivers.sim.world import World
from skyseam.services.optics.panorama import Panorama
from skyseam.services.places import route as route_module
from skyseam.services.places.place_map import PlaceMap
from skyseam.services.places.route import RouteRecogniser, Sighting

NOON_UTC_S = 1_782_043_200.0


def visit(recogniser, place, time_s, turn_deg=0.0, heading_deg=None):
    noisy = skyline(place, turn_deg=turn_deg) + np.random.default_rng(int(time_s)).normal(0, 0.2, 360)
    return recogniser.observe(panorama(noisy, int(time_s)), noisy, 1.0, time_s, int(time_s), heading_deg)


def drive(recogniser, places=12):
    return [visit(recogniser, place, 10.0 * place, heading_deg=20.0) for place in range(places)]


def test_the_simulated_loop_is_closed_in_other_light_with_the_right_heading():
    journey, grid, recogniser = route(Site(), NOON_UTC_S), Grid(48, 240), RouteRecogniser()
    first_lap = NOON_UTC_S + np.r_[0:12, 14:128:6]
    later_lap = NOON_UTC_S + 121 * journey.lap_s + np.arange(10) + 0.3
    times, sightings = np.r_[first_lap, later_lap], []
    for number, utc_s in enumerate(times):
        world = World(journey, weather="broken" if utc_s in first_lap else "overcast")
        nose = round(world.heading_deg(utc_s) / 1.5)
        uv = np.roll(np.log(world.light("uv", grid, utc_s).radiance), -nose, 1)
        view = Panorama(uv, None, np.ones(uv.shape, bool), np.zeros(uv.shape, bool))
        elevation_deg = np.roll(grid.elevations_deg[world.sky_mask(grid, utc_s).argmin(0)], -nose)
        gps_deg = 1.5 * nose if utc_s in first_lap else None
        sightings.append((recogniser.observe(view, elevation_deg, 1.0, utc_s, number, gps_deg), 1.5 * nose))

    assert [sighting.accepted for sighting, _ in sightings] == [False] * len(first_lap) + [True] * 10
    for utc_s, (sighting, heading_deg) in zip(later_lap, sightings[-10:], strict=True):
        here, there = journey.pose(utc_s), journey.pose(times[int(sighting.place)])
        assert np.hypot(here.east_m - there.east_m, here.north_m - there.north_m) < 1.5
        assert abs(wrap_deg(sighting.heading_deg - heading_deg)) < 1.5
    assert len(recogniser.map) == len(first_lap)


def test_standing_for_hours_adds_one_place_and_no_loop_and_follows_a_turn_on_the_spot():
    recogniser = RouteRecogniser()
    drive(recogniser)
    for minute in range(40):
        sighting = visit(recogniser, 11, 200 + 300.0 * minute, turn_deg=7.0 * minute)
        assert (sighting.moved, sighting.accepted, sighting.record) == (False, False, None)
        assert abs(wrap_deg(sighting.heading_deg - 20 - 7 * minute)) < 0.3
    assert len(recogniser.map) == 12


def test_standing_at_a_known_place_is_one_revisit():
    recogniser = RouteRecogniser()
    drive(recogniser)
    sightings = [visit(recogniser, 2, 200.0 + second, turn_deg=-30) for second in range(5)]
    assert [each.accepted for each in sightings] == [True, False, False, False, False]
    assert {each.place for each in sightings} == {"20"}
    assert [each.rotation_deg for each in sightings] == pytest.approx([-30] * 5, abs=0.3)


@pytest.mark.parametrize("noise_deg", [0.1, 0.5, 1.5])
def test_standing_under_a_flat_noisy_horizon_does_not_fill_the_map(noise_deg):
    recogniser, rng = RouteRecogniser(), np.random.default_rng(0)
    for second in range(30):
        noisy = rng.normal(0, noise_deg, 360)
        assert not recogniser.observe(panorama(np.zeros(360), second), noisy, 1.0, 20.0 * second, second).accepted
    assert not len(recogniser.map)


def test_something_that_passes_a_standing_vehicle_closes_no_loop():
    recogniser = RouteRecogniser()
    sightings = [visit(recogniser, place, time_s) for place, time_s in [(0, 0), (0, 500), (1, 501), (2, 502), (0, 503)]]
    assert not any(each.accepted for each in sightings)


def test_a_capture_with_no_skyline_says_nothing():
    recogniser = RouteRecogniser()
    assert recogniser.observe(panorama(skyline(0)), np.full(360, np.nan), 1.0, 0, 0) == Sighting()
    assert recogniser.observe(panorama(skyline(0)), skyline(0), np.full(360, 0.1), 0, 0) == Sighting()
    assert not len(recogniser.map)


def test_struts_are_no_landmark():
    recogniser, valid = RouteRecogniser(), np.tile(np.arange(360) % 120 > 8, (65, 1))
    for number, (place, turn_deg) in enumerate([*((place, 0) for place in range(12)), (3, 50)]):
        view = panorama(elevation_deg := skyline(place, turn_deg=turn_deg))
        view = replace(view, uv=np.where(valid, view.uv, -20), valid=valid)
        sighting = recogniser.observe(view, np.where(valid[0], elevation_deg, np.nan), 1.0, 10.0 * number, number)
        assert sighting.accepted == (number == 12)
    assert sighting.rotation_deg == pytest.approx(50, abs=0.3)


def test_records_rebuild_the_map_past_damaged_ones():
    records = [each.record for each in drive(RouteRecogniser())]
    records[4], records[5] = records[4][:5000] + b"\xff\x00" + records[5][5002:], records[5][:900]
    again = RouteRecogniser.restored(iter(records))
    assert (len(again.map), again.skipped_records) == (10, 2)
    assert not visit(again, 11, 0).moved
    sighting = visit(again, 1, 1, turn_deg=100)
    assert (sighting.accepted, sighting.place) == (True, "10")
    assert sighting.heading_deg == pytest.approx(120, abs=0.3)


def test_a_saved_map_and_the_records_that_made_it_are_not_added_twice(tmp_path):
    first = RouteRecogniser()
    records = [each.record for each in drive(first, 5)]
    first.map.save(tmp_path / "map.npz")
    records.append(visit(first, 50, 900).record)
    assert RouteRecogniser.restored(records, PlaceMap.load(tmp_path / "map.npz")).map.names == first.map.names
    with pytest.raises(InputError, match="panoramas"):
        RouteRecogniser.restored([], map_of([frame(0)]))


def test_a_full_map_thins_out_evenly_goes_on_learning_and_is_rebuilt_the_same(monkeypatch):
    monkeypatch.setattr(route_module, "MAX_ROUTE_PLACES", 20)
    recogniser = RouteRecogniser()
    sightings = drive(recogniser, 120)
    kept = [int(name) // 10 for name in recogniser.map.names]
    assert not any(each.accepted for each in sightings)
    assert 16 <= len(kept) <= 20
    assert np.diff([0, *kept, 119]).max() <= 2.2 * 120 / len(kept)
    again = RouteRecogniser.restored(each.record for each in sightings if each.record)
    assert (again.map.names, again.share) == (recogniser.map.names, recogniser.share)
    assert again.map.mean("skyline") == pytest.approx(
        again.map["skyline"].astype(float).sum(0) / (len(kept) + 3), abs=1e-3
    )
    for number, place in enumerate((kept[1], kept[8], kept[-6])):
        sighting = visit(recogniser, place, 2000.0 + 100 * number, turn_deg=40)
        assert (sighting.accepted, sighting.place) == (True, str(10 * place))
        assert sighting.heading_deg == pytest.approx(60, abs=0.3)


def test_a_map_that_was_given_is_never_thinned(monkeypatch):
    drive(first := RouteRecogniser(), 8)
    monkeypatch.setattr(route_module, "MAX_ROUTE_PLACES", 5)
    recogniser, given = RouteRecogniser.restored((), first.map), list(first.map.names)
    for place in range(20, 40):
        visit(recogniser, place, 10.0 * place)
    assert recogniser.map.names[:8] == given
    assert 8 < len(recogniser.map) <= 13


def test_the_recogniser_imports_no_heavy_library():
    code = "import sys, skyseam.services.places.route; sys.exit(bool({'scipy', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
