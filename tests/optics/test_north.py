from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sim_captures import MIDNIGHT_S, Eye, true_mirror

from skyseam.base.arrays import direction
from skyseam.base.errors import InputError
from skyseam.base.sun import sun_position
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.world import World
from skyseam.services.calibrate.sightings import Shot, sight_sun
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.mirror import Attitude
from skyseam.services.optics.north import find_sun, fit_landmarks, fit_sun_path

RIG = Rig(320, 240, north_deg=211, clockwise=False, tilt_deg=2.5, tilt_towards_deg=70, struts_deg=(10.0, 130.0, 250.0))
GUESS = replace(true_mirror(RIG), clockwise=True)


def worst_error_deg(fit, rig):
    azimuth_deg, elevation_deg = np.arange(0, 360, 10.0), np.array([[-10.0], [10], [35]])
    seen = direction(*fit.mirror.to_angles(*rig.pixel_of(azimuth_deg, elevation_deg))) @ fit.attitude.rig_to_world().T
    return np.degrees(np.linalg.norm(seen - direction(azimuth_deg, elevation_deg), axis=-1)).max()


def path(hours, latitude_deg=52.0):
    angles = sun_position(MIDNIGHT_S + 3600 * np.asarray(hours), latitude_deg, 0.0)
    return np.column_stack(RIG.pixel_of(*angles)), direction(*angles)


def test_a_simulated_day_of_broken_cloud_gives_north_tilt_and_handedness():
    world = World()
    eye, pose = Eye("uv", world, RIG), world.journey.pose(MIDNIGHT_S)
    site = float(pose.latitude_deg), float(pose.longitude_deg)
    shots = [Shot(MIDNIGHT_S + 3600 * hour, *site, partial(eye.hdr, hour)) for hour in np.arange(0, 24, 0.25)]
    sightings = sight_sun(shots, Calibration())
    fit = fit_sun_path(sightings.pixels, sightings.directions, sightings.calibration.mirror)
    assert not fit.mirror.clockwise
    assert worst_error_deg(fit, RIG) < 0.3
    assert (fit.attitude.tilt_deg, fit.attitude.tilt_azimuth_deg) == (
        pytest.approx(2.5, abs=0.1),
        pytest.approx(70, abs=4),
    )


def test_no_sun_is_seen_under_cloud():
    eye = Eye("uv", World(weather="overcast"), RIG)
    assert [find_sun(eye.hdr(hour), GUESS) for hour in (7, 9, 15)] == [None] * 3


@pytest.mark.parametrize("latitude_deg", [52.0, -40.0, 75.0])
def test_glints_are_set_aside_in_either_hemisphere(latitude_deg):
    pixels, truth = path(np.linspace(7.5, 16.5, 30), latitude_deg)
    pixels[::3] = np.random.default_rng(0).uniform(60, 90, (10, 2))
    fit = fit_sun_path(pixels, truth, GUESS)
    assert not fit.used[::3].any()
    assert worst_error_deg(fit, RIG) < 0.01


def test_too_little_of_the_path_or_a_wrong_clock_is_refused():
    with pytest.raises(InputError, match="seen in 3 captures"):
        fit_sun_path(*path([8, 9, 10]), GUESS)
    with pytest.raises(InputError, match="more hours"):
        fit_sun_path(*path(np.linspace(9, 9.3, 5)), GUESS)
    hours = np.linspace(8, 15, 20)
    with pytest.raises(InputError, match="Check the clock"):
        fit_sun_path(path(hours)[0], path(hours + 3)[1], GUESS)


def marks(rig, *azimuths_deg):
    return np.array([(*rig.pixel_of(azimuth_deg, 8.0), azimuth_deg) for azimuth_deg in azimuths_deg])


def test_two_landmarks_give_north_and_handedness():
    level = replace(RIG, tilt_deg=0)
    assert worst_error_deg(fit_landmarks(marks(level, 350, 95), GUESS, None), level) < 1e-6


def test_one_landmark_turns_a_known_tilt_with_it():
    known = fit_sun_path(*path(np.linspace(8, 15, 9)), GUESS)
    turned = Attitude.of(Attitude(40).rig_to_world() @ known.attitude.rig_to_world())
    fit = fit_landmarks(marks(RIG, 123), known.mirror, turned)
    assert fit.residual_deg is None
    assert worst_error_deg(fit, RIG) < 0.01


def test_landmarks_that_disagree_or_miss_the_ring_are_refused():
    with pytest.raises(InputError, match="disagree"):
        fit_landmarks(marks(RIG, 10, 100) + np.array([[0, 0, 0], [0, 0, 30]]), GUESS, None)
    with pytest.raises(InputError, match="not on the mirror"):
        fit_landmarks(np.array([[1.0, 1.0, 90.0]]), GUESS, None)
