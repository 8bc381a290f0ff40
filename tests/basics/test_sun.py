from datetime import UTC, datetime

import numpy as np
import pytest
from astral import Observer
from astral.sun import zenith_and_azimuth

from skyseam.base.arrays import angles_deg, direction, wrap_deg
from skyseam.base.sun import sun_position


def test_the_worked_example_of_nrels_solar_position_algorithm():
    when = datetime(2003, 10, 17, 19, 30, 30, tzinfo=UTC).timestamp()
    azimuth, elevation = sun_position(when, 39.742476, -105.1786)
    assert azimuth == pytest.approx(194.34024, abs=0.01)
    assert elevation == pytest.approx(90 - 50.11162, abs=0.01)


def test_agrees_with_astral_everywhere_for_forty_years():
    rng = np.random.default_rng(0)
    times, lat, lon = rng.integers(1e9, 2.3e9, 300), rng.uniform(-89, 89, 300), rng.uniform(-180, 180, 300)
    zenith, azimuth = np.transpose(
        [
            zenith_and_azimuth(Observer(a, b), datetime.fromtimestamp(t, UTC), with_refraction=False)
            for t, a, b in zip(times.tolist(), lat, lon, strict=True)
        ]
    )
    apart = direction(*sun_position(times, lat, lon, refracted=False)) - direction(azimuth, 90 - zenith)
    assert np.degrees(np.linalg.norm(apart, axis=1)).max() < 0.03


def test_directions_and_angles_are_inverses():
    rng = np.random.default_rng(1)
    azimuth, elevation = rng.uniform(0, 360, 500), rng.uniform(-89, 89, 500)
    found_azimuth, found_elevation = angles_deg(direction(azimuth, elevation))
    assert np.abs(wrap_deg(found_azimuth - azimuth)).max() < 1e-9
    assert found_elevation == pytest.approx(elevation)
    assert direction(90.0, 0.0) == pytest.approx([1, 0, 0])
