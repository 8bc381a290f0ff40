import json
import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sky_scenes import STRIP, hills_deg, landscape, panorama_of, right_share

from skyseam.base.errors import InputError
from skyseam.services.skyline.find import find_skyline
from skyseam.services.skyline.method import Segmented, make_method
from skyseam.services.skyline.separators import LinearSeparator, LocalSeparator, MaskSeparator, Scale, save_separator
from skyseam.services.skyline.thresholds import blend, normal_approximation, otsu

SCALE = Scale(-4, 1, -4, 1)
SEPARATORS = [
    LinearSeparator(SCALE, 90, 170),
    LinearSeparator(SCALE, 45, 240),
    MaskSeparator(SCALE, np.indices((256, 256))[0] >= 170),
    LocalSeparator(SCALE, 90, None),
    LocalSeparator(SCALE, 70, 3.0, 4),
]


@given(st.integers(0, 10_000))
def test_otsu_splits_as_opencv_does(seed):
    rng = np.random.default_rng(seed)
    levels = np.r_[rng.normal(70, 25, 900), rng.normal(rng.uniform(120, 200), 20, 500)].clip(0, 255).astype(np.uint8)
    theirs = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)[0]
    assert ((levels >= otsu(np.bincount(levels, minlength=256))) == (levels > theirs)).all()


def test_normal_approximation_of_many_histograms_and_lambdas():
    histograms = np.zeros((3, 256))
    histograms[0, [20, 196, 204]] = 50, 10, 10
    histograms[1, 99] = 7
    thresholds = normal_approximation(histograms, np.array([[1.0], [3.0]]))
    np.testing.assert_allclose(thresholds, [[196, np.nan, np.nan], [188, np.nan, np.nan]])


def test_thresholds_blend_across_north_and_over_empty_segments():
    thresholds = np.array([0, np.nan, 80, 40])
    np.testing.assert_allclose(blend(thresholds, 8, wraps=True), [10, 10, 30, 50, 70, 70, 50, 30])
    np.testing.assert_allclose(blend(thresholds, 8, wraps=False)[[0, -1]], [0, 40])


def test_segments_follow_light_that_changes_with_azimuth():
    light, share = landscape(hills_deg(), ground=0.2)
    panorama = panorama_of(light * np.exp(1.5 * np.cos(np.radians(STRIP.azimuths_deg))))
    thirteen, one = (right_share(find_skyline(panorama, Segmented(count)).mask, share > 0.5) for count in (13, 1))
    assert thirteen > 0.98 > 0.85 > one


@pytest.mark.parametrize("separator", SEPARATORS)
def test_a_saved_separator_is_a_method(tmp_path, separator):
    save_separator(tmp_path / "mine.json", separator)
    method = pickle.loads(pickle.dumps(make_method(tmp_path / "mine.json")))
    light, share = landscape(hills_deg())
    assert method.label.startswith("mine@")
    assert right_share(find_skyline(panorama_of(light, light), method).mask, share > 0.5) > 0.99

    without_green = find_skyline(panorama_of(light), method)
    assert right_share(without_green.mask, share > 0.5) > 0.99
    assert without_green.flags == (() if getattr(separator, "angle_deg", None) == 90 else ("no_green",))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2"),
        ({"format": "other"}, "did not write it"),
        ({"kind": "local"}, "lacks 'lambda'"),
        ({"kind": "tree"}, "none of linear"),
        ({"threshold": float("nan")}, "finite"),
        ({"threshold": "high"}, "not a usable"),
        ({"kind": "mask", "table": ["01"]}, "256 by 256"),
    ],
)
def test_a_wrong_separator_file_is_refused(tmp_path, change, cause):
    path = tmp_path / "mine.json"
    save_separator(path, SEPARATORS[0])
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=f"mine.json.*{cause}"):
        make_method(path)


@pytest.mark.parametrize("arguments", [("otsu",), ("default", 5), ("segmented", 0), ("segmented", 3, float("nan"))])
def test_a_wrong_method_is_refused(arguments):
    with pytest.raises(InputError):
        make_method(*arguments)
