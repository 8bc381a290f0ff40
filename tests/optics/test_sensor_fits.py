import numpy as np
import pytest
from raw_frames import BLACK, as_frames, expose, info_of, ramp, rms
from ring_scenes import ring_hdr
from sim_captures import Eye

from skyseam.base.errors import InputError
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.world import World
from skyseam.services.hdr import SensorCalibration, fuse_bracket
from skyseam.services.hdr.bracket import fuse_sites
from skyseam.services.optics.darks import fit_darks
from skyseam.services.optics.flat import fit_flat
from skyseam.services.optics.linearity import fit_linearity
from skyseam.services.optics.mirror import Mirror

SHAPE, ENDS_S = (96, 128), [0.000125, 0.128] * 8
NONE = np.zeros((0, 2), int)
VIGNETTE = np.exp(-((np.arange(128) - 64) ** 2 + (np.arange(96)[:, None] - 48) ** 2) / 8000)


def test_darks_find_the_faults_and_fusion_then_removes_them():
    columns = np.tile(np.random.default_rng(1).integers(-3, 4, 128), (96, 1))
    glow = np.tile(np.linspace(0, 40, 128), (96, 1))
    glow[[0, 40, 95], [0, 77, 127]] = 2000

    def frames(rate, exposures_s):
        return as_frames(expose(rate + glow, exposures_s, black=64, offsets=columns), exposures_s)

    fit = fit_darks(frames(np.zeros(SHAPE), ENDS_S), info_of())
    assert fit.hot_pixels.tolist() == [[0, 0], [40, 77], [95, 127]]
    assert rms(fit.black_level + fit.offsets - 64 - columns) < 0.2
    assert fit.read_noise == pytest.approx(np.hypot(0.5, 12**-0.5), rel=0.05)
    assert rms(fit.after) < 0.4 < 2 < rms(fit.before)

    sensor = SensorCalibration(fit.black_level, offsets=fit.offsets, hot_pixels=fit.hot_pixels, dark_rate=fit.dark_rate)
    scene = frames(np.full(SHAPE, 400.0), [0.002, 0.032, 0.064, 0.128])
    error = fuse_bracket(scene, info_of(), sensor).log - np.log(400)
    assert np.abs(error.mean(axis=0)).max() < 0.03
    assert np.abs(error).max() < 0.2
    assert rms(fuse_bracket(scene, info_of()).log - np.log(400)) > 0.15


def test_a_clean_sensor_gets_no_maps_of_its_own_noise():
    fit = fit_darks(as_frames(expose(np.zeros(SHAPE), ENDS_S), ENDS_S), info_of())
    assert (fit.offsets, fit.dark_rate, len(fit.hot_pixels)) == (None, None, 0)
    assert fit.black_level == pytest.approx(BLACK, abs=0.02)


@pytest.mark.parametrize("reported_black", [BLACK, 0])
def test_darks_with_the_cap_off_are_refused(reported_black):
    with pytest.raises(InputError, match="Cap the lens"):
        fit_darks(as_frames(expose(np.full(SHAPE, 200.0), ENDS_S), ENDS_S, reported_black), info_of())


@pytest.mark.parametrize(("bend", "white"), [(0.0, 1023), (-0.08, 900), (0.04, 1000)])
def test_bend_and_white_level_are_found_and_fusion_then_is_right(bend, white):
    rate = ramp(2e3, 5e6)
    frames = as_frames(expose(rate, white=white, bend=bend))
    fit = fit_linearity(frames, SensorCalibration())
    assert fit.bend == pytest.approx(bend, abs=0.005)
    assert white - 6 <= fit.white_level < white
    hdr = fuse_bracket(frames, info_of(), SensorCalibration(white_level=fit.white_level, bend=fit.bend))
    assert np.abs((hdr.log - np.log(rate)).mean(axis=1)).max() < 0.008


def test_linearity_needs_saturation_and_steady_light():
    with pytest.raises(InputError, match="does not saturate"):
        fit_linearity(as_frames(expose(ramp(1e2, 7e3))), SensorCalibration())
    flickering = [expose(ramp() * (1 + 0.2 * (k % 2)), [2.0**k / 1000])[0] for k in range(-3, 8)]
    with pytest.raises(InputError, match="light or the scene changed"):
        fit_linearity(as_frames(flickering), SensorCalibration())


def captures(light, info, count=4):
    brackets = (as_frames(expose(light * (1 + 0.1 * seed), seed=seed)) for seed in range(count))
    return (fuse_sites(frames, info, SensorCalibration()) for frames in brackets)


@pytest.mark.parametrize("bayer", [None, "BGGR"])
def test_a_flat_takes_out_vignetting_dust_and_dead_pixels(bayer):
    response = VIGNETTE * (np.tile([[0.4, 1], [1, 0.1]], (48, 64)) if bayer else 1)
    response[30:33, 50:53] *= 0.8
    response[60, 21] = 0.01
    info = info_of(bayer=bayer)
    fit = fit_flat(captures(3e5 * response, info), bayer, NONE)
    assert fit.dead_pixels.tolist() == [[60, 21]]
    assert fit.residual == pytest.approx(0.0045, abs=0.001)  # shot noise of 13,000 electrons, over four captures
    sensor = SensorCalibration(log_flat=fit.log_flat, dead_pixels=fit.dead_pixels)
    even = fuse_bracket(as_frames(expose(5e4 * response, seed=9)), info, sensor).log
    assert even.std() < 0.012
    assert np.ptp(even) < 0.1


def test_a_flat_through_the_mirror_leaves_the_rims_where_they_are():
    ring = ring_hdr(Mirror(64, 48, 12, 45), SHAPE, extra=lambda light, *_: np.full_like(light, 2e4))
    fit = fit_flat([ring], None, NONE)
    assert fit.residual is None
    assert np.abs(fit.log_flat).max() < 0.08


@pytest.mark.parametrize(("rate", "message"), [(0.0, "too dark"), (1e9, "saturated")])
def test_a_flat_must_be_well_exposed(rate, message):
    with pytest.raises(InputError, match=message):
        fit_flat(captures(rate * VIGNETTE, info_of()), None, NONE)


@pytest.mark.parametrize("ground", ["suburban", "sand"])
def test_a_scene_is_not_taken_for_a_flat(ground):
    with pytest.raises(InputError, match="not even"):
        fit_flat([Eye("uv", World(ground=ground, weather="overcast"), Rig()).hdr()], None, NONE)
