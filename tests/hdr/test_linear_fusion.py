import subprocess
import sys
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from raw_frames import BLACK, LADDER_S, WHITE, as_frames, expose, info_of, ramp, rms

from skyseam.base.errors import InputError
from skyseam.services.hdr import SensorCalibration, fuse, fuse_bracket
from skyseam.services.hdr.bayer import keep_colour


def test_it_is_unbiased_and_at_the_shot_noise_limit():
    rate = ramp(2e3, 5e6, (400, 500))  # more than one tile, and not a whole number of them
    fused = fuse(expose(rate), LADDER_S, black_level=BLACK, white_level=WHITE)
    error = fused - np.log(rate)
    electrons = sum(10 * rate * t * (rate * t < WHITE - BLACK) for t in LADDER_S)
    assert fused.dtype == np.float32
    assert np.abs(error.mean(axis=1)).max() < 0.004
    assert rms(error * np.sqrt(electrons)) < 1.05


def test_short_frames_do_not_drown_a_dark_pixel_in_read_noise():
    rate = np.full((96, 128), 100.0)
    frames = expose(rate, read_noise=1.0)
    plain_sum = sum(frame.astype(float) - BLACK for frame in frames) / sum(LADDER_S)
    assert rms(np.exp(fuse(frames, LADDER_S, BLACK, WHITE)) - rate) < 0.75 * rms(plain_sum - rate)


@given(st.permutations(range(11)))
def test_the_order_of_frames_does_not_matter(order):
    frames = expose(ramp(shape=(8, 16)))
    shuffled = fuse([frames[i] for i in order], [LADDER_S[i] for i in order], BLACK, WHITE)
    np.testing.assert_allclose(shuffled, fuse(frames, LADDER_S, BLACK, WHITE), atol=1e-5)


@given(st.lists(st.floats(1e-6, 30), min_size=1, max_size=20), st.integers(255, 65535), st.floats(0, 0.3))
def test_any_ladder_gives_finite_values_that_rise_with_the_light(exposures_s, white, black_share):
    rate = np.concatenate([[0], np.geomspace(1e-2, 1e12, 199)]).reshape(2, 100)
    black = black_share * white
    frames = [np.minimum(np.rint(black + rate * t), white).astype(np.uint16) for t in exposures_s]
    fused = fuse(frames, exposures_s, black, white).ravel()
    assert np.isfinite(fused).all()
    assert (np.diff(fused) >= 0).all()
    assert fused[-1] == pytest.approx(np.log((white - black) / min(exposures_s)), abs=1e-4)


def test_left_aligned_sixteen_bit_frames_do_not_overflow():
    frames = expose(ramp())
    wide = fuse([frame << 6 for frame in frames], LADDER_S, BLACK << 6, WHITE << 6)
    assert rms(wide - np.log(64) - fuse(frames, LADDER_S, BLACK, WHITE)) < 0.002


def test_only_pixels_saturated_in_every_frame_are_flagged():
    rate = ramp(1e5, 1e8)
    hdr = fuse_bracket(as_frames(expose(rate)), info_of())
    assert hdr.clipped[rate * LADDER_S[0] > 1000].all()
    assert not hdr.clipped[rate * LADDER_S[0] < 850].any()


def test_reported_gain_and_black_level_are_used_frame_by_frame():
    rate = ramp(1e4, 1e6)
    low = as_frames(expose(rate, LADDER_S[:5]), LADDER_S[:5])
    high = as_frames(expose(4 * rate, LADDER_S[5:], black=100), LADDER_S[5:], black=100, gain=4.0)
    assert rms(fuse_bracket(low + high, info_of()).log - np.log(rate)) < 0.015


def test_a_sensor_that_saturates_below_its_reported_white_level_is_still_right():
    rate = ramp(1e4, 1e6)
    assert rms(fuse_bracket(as_frames(expose(rate, white=985)), info_of()).log - np.log(rate)) < 0.012


def test_the_noise_floor_is_the_spread_of_a_black_scene():
    frames = expose(np.full((96, 128), 30.0), read_noise=2.0)
    hdr = fuse_bracket(as_frames(frames), info_of(), SensorCalibration(read_noise=2.0))
    assert np.exp(hdr.noise_floor) == pytest.approx(np.exp(hdr.log).std(), rel=0.15)


def test_only_the_long_frames_are_held():
    alive, most = [], 0

    def stream():
        nonlocal most
        for exposure_s in LADDER_S:
            most = max(most, sum(ref() is not None for ref in alive))
            [frame] = expose(ramp(), [exposure_s])
            alive.append(weakref.ref(frame))
            yield frame

    fuse(stream(), LADDER_S, BLACK, WHITE)
    assert most == 3


@pytest.mark.parametrize("pattern", ["RGGB", "BGGR", "GRBG", "GBRG"])
@pytest.mark.parametrize(("band", "share"), [("green", 1.0), ("uv", 0.3)])
def test_a_bayer_sensor_gives_one_colour_at_full_size(pattern, band, share):
    light = 1e4 * np.exp(0.02 * np.arange(128) + 0.01 * np.arange(96)[:, None])
    filters = np.tile(np.reshape([{"R": 0.05, "G": 1.0, "B": 0.3}[colour] for colour in pattern], (2, 2)), (48, 64))
    frames = as_frames(expose(light * filters))
    assert rms(fuse_bracket(frames, info_of(bayer=pattern), band=band).log - np.log(light * share)) < 0.015
    assert rms(fuse_bracket(frames, info_of(bayer=pattern), mono=True).log - np.log(light * filters)) < 0.03


@given(st.sampled_from(["RGGB", "BGGR", "GRBG", "GBRG"]), st.sampled_from("GB"), st.integers(2, 9), st.integers(2, 9))
def test_filling_in_a_colour_is_exact_on_a_slope_and_never_reads_another(pattern, colour, rows, columns):
    slope = (3.0 * np.arange(columns) + 5 * np.arange(rows)[:, None]).astype(np.float32)
    own = np.tile(np.reshape([each == colour for each in pattern], (2, 2)), (5, 5))[:rows, :columns]
    image = np.where(own, slope, np.float32(1e6))
    keep_colour(image, pattern, colour)
    np.testing.assert_allclose(image[1:-1, 1:-1], slope[1:-1, 1:-1])
    assert np.abs(image - slope).max() <= 8


@pytest.mark.parametrize(
    ("frames", "exposures_s", "levels", "message"),
    [
        ([], [], (0, 1023), "no frames"),
        ([(4, 4)], [1, 2], (0, 1023), "more exposures"),
        ([(4, 4), (4, 4)], [1], (0, 1023), "more frames"),
        ([(4, 4), (4, 5)], [1, 2], (0, 1023), "differ in size"),
        ([(4, 4)], [0], (0, 1023), "above 0"),
        ([(4, 4)], [np.nan], (0, 1023), "above 0"),
        ([(4, 4)], [1], (1023, 60), "black level"),
        ([(4, 4)], [1], (0, 70000), "white level"),
    ],
)
def test_a_bad_stack_is_refused(frames, exposures_s, levels, message):
    with pytest.raises(InputError, match=message):
        fuse([np.zeros(shape, np.uint16) for shape in frames], exposures_s, *levels)


def test_a_camera_process_needs_neither_opencv_nor_scipy():
    code = "import sys, skyseam.services.hdr, skyseam.services.optics.calibration; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded
    assert not {"cv2", "scipy", "matplotlib"} & set(loaded)
