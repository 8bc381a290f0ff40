import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ring_scenes import registration_about, ring_hdr, skyline_deg

from skyseam.base.arrays import angles_deg, column_azimuths_deg, direction, wrap_deg
from skyseam.base.errors import InputError
from skyseam.services.hdr import Hdr
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.mirror import Attitude, Mirror
from skyseam.services.optics.similarity import Registration
from skyseam.services.optics.unwrap import Unwrapper

SHAPE = (240, 320)


def traced_elevation_deg(tangent, eccentricity):
    """A ray from the far focus, at this tangent from the axis, reflected off the hyperboloid z^2 - r^2/b^2 = 1."""
    b2 = eccentricity**2 - 1
    ray = np.array([tangent, 1.0]) / np.hypot(tangent, 1)
    length = np.roots([ray[1] ** 2 - ray[0] ** 2 / b2, -2 * eccentricity * ray[1], b2]).max()
    r, z = length * ray - [0, eccentricity]
    normal = np.array([-r / b2, z]) / np.hypot(r / b2, z)
    out = ray - 2 * (ray @ normal) * normal
    return np.degrees(np.arctan2(out[1], out[0]))


@pytest.mark.parametrize("eccentricity", [1.1, 1.35, 1.7])
def test_the_model_agrees_with_rays_traced_off_a_hyperboloid(eccentricity):
    tangents = np.sqrt(eccentricity**2 - 1) * np.linspace(0.2, 0.6, 9)
    elevations_deg = np.array([traced_elevation_deg(each, eccentricity) for each in tangents])
    radii_px = 900 * tangents
    mirror = Mirror(0, 0, radii_px[0], radii_px[-1], top_deg=elevations_deg[-1], bottom_deg=elevations_deg[0])
    np.testing.assert_allclose(mirror.elevation_deg(radii_px), elevations_deg, atol=1e-6)
    assert mirror.xi == pytest.approx(2 * eccentricity / (1 + eccentricity**2))


@given(st.floats(1.05, 9), st.booleans(), st.booleans(), st.floats(0, 359.9), st.floats(-20, 45))
def test_pixels_and_angles_are_inverses(ratio, sky_outside, clockwise, azimuth_deg, elevation_deg):
    mirror = Mirror(200.5, 140.25, 30, 30 * ratio, sky_outside, clockwise)
    azimuth, elevation = mirror.to_angles(*mirror.to_pixels(azimuth_deg, elevation_deg))
    assert abs(wrap_deg(azimuth - azimuth_deg)) < 1e-6
    assert elevation == pytest.approx(elevation_deg, abs=1e-6)
    assert mirror.radius_px(45.0 if sky_outside else -20.0) == pytest.approx(30 * ratio)


@given(st.floats(0, 359), st.floats(0.01, 30), st.floats(0, 359))
def test_an_attitude_leans_the_axis_as_it_says_and_survives_its_matrix(north_deg, tilt_deg, towards_deg):
    matrix = Attitude(north_deg, tilt_deg, towards_deg).rig_to_world()
    np.testing.assert_allclose(matrix[:, 2], direction(towards_deg, 90 - tilt_deg), atol=1e-9)
    assert abs(wrap_deg(Attitude.of(matrix).north_deg - north_deg)) < 1e-6
    assert abs(wrap_deg(angles_deg(Attitude(north_deg).rig_to_world()[:, 1])[0] - north_deg)) < 1e-6


@given(st.booleans(), st.floats(-179, 179), st.floats(0.2, 5), st.floats(-999, 999))
def test_a_registration_survives_its_matrix(flip, rotation_deg, scale, shift):
    matrix = Registration(flip, rotation_deg, scale, shift, -shift).matrix()
    np.testing.assert_allclose(Registration.of(matrix).matrix(), matrix, atol=1e-9)


def calibrated(mirror, **parts):
    return Calibration(mirror=mirror, **parts).with_camera("uv", None, SHAPE)


@pytest.mark.parametrize(("sky_outside", "clockwise"), [(True, True), (False, False)])
def test_both_bands_unwrap_to_the_true_level_skyline(sky_outside, clockwise):
    mirror, attitude = Mirror(161.3, 118.6, 30, 112, sky_outside, clockwise), Attitude(73, 3, 200)
    registration = registration_about([161.3, 118.6], [158, 121], True, 20, 1.02)
    uv, green = ring_hdr(mirror, SHAPE, attitude=attitude), ring_hdr(mirror, SHAPE, "green", registration, attitude)
    unwrapper = Unwrapper(calibrated(mirror, registration=registration, attitude=attitude))
    panorama = unwrapper(uv, green)
    assert panorama.uv.shape == (65, 360)
    assert panorama.uv.dtype == panorama.green.dtype == np.float32
    above_deg = panorama.row_elevations_deg()[:, None] - skyline_deg(column_azimuths_deg(360))
    for band, middle in ((panorama.uv, 10500), (panorama.green, 16000)):
        assert np.mean(((band > np.log(middle)) != (above_deg > 0))[panorama.valid & (np.abs(above_deg) > 0.7)]) < 0.003
    assert not panorama.valid[:2, 200].any()  # the rig leans this way, so it sees less high there
    assert panorama.valid[:60, 20].all()
    assert panorama.uv[panorama.valid].min() > np.log(500)  # nothing of the dark beyond the rims
    assert np.mean(unwrapper.to_ring(above_deg > 0) != (uv.log > np.log(10500))) < 0.004


def test_struts_and_clipping_reach_the_panorama():
    mirror, struts, clipped = Mirror(160, 120, 30, 112), np.zeros(SHAPE, bool), np.zeros(SHAPE, bool)
    struts[119:122, 160:] = True
    clipped[198:203, 158:163] = True
    hdr = Hdr(np.zeros(SHAPE, np.float32), clipped, -3.0)
    panorama = Unwrapper(calibrated(mirror, struts=struts))(hdr, hdr)
    assert not panorama.valid[:, 89:91].any()
    assert panorama.valid[:, 100:].all()
    rows, columns = np.nonzero(panorama.clipped)
    assert columns.mean() == pytest.approx(179.5, abs=0.5)
    assert panorama.row_elevations_deg()[rows].mean() == pytest.approx(mirror.elevation_deg(80.0), abs=0.5)
    assert panorama.green is None  # there is no registration
    assert panorama.noise_floor == -3.0


def test_the_panorama_grows_with_the_ring_and_refuses_another_sensor():
    assert Unwrapper(calibrated(Mirror(64, 48, 12, 45))).shape == (65, 360)
    assert Unwrapper(calibrated(Mirror(728, 544, 131, 511))).shape == (260, 1440)
    with pytest.raises(InputError, match="320x240 pixels, not 128x96"):
        Unwrapper(calibrated(Mirror(64, 48, 12, 45)))(Hdr(np.zeros((96, 128), np.float32), np.zeros((96, 128), bool)))
