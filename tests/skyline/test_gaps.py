import cv2
import numpy as np
import pytest

from skyseam.services.skyline.gaps import with_gaps

SKY, LEAF, WALL, WINDOW = (235, 215, 200), (25, 60, 40), (225, 225, 225), (90, 80, 75)


def canopy(shape=(900, 1200), share=0.12):
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=shape), (0, 0), 1.2)
    gaps = noise > np.quantile(noise, 1 - share)
    return np.where(gaps[..., None], SKY, LEAF).astype(np.uint8), gaps


def test_gaps_of_a_few_pixels_are_kept_though_no_sky_was_given():
    photo, gaps = canopy()
    assert np.array_equal(with_gaps(photo, np.zeros_like(gaps), np.ones_like(gaps)), gaps)


def test_a_white_wall_beside_a_tree_stays_ground():
    photo, gaps = canopy()
    photo[:, 300:], photo[:300] = WALL, SKY
    y, x = np.mgrid[:900, :1200]
    photo[(y > 300) & (x > 300) & (y % 40 < 25) & (x % 40 < 25)] = WINDOW
    found = with_gaps(photo, y < 300, np.ones_like(gaps))
    assert found[:300].all()
    assert not found[330:, 340:].any()
    assert found[330:, :260].mean() == pytest.approx(gaps[330:, :260].mean(), rel=0.02)


def test_the_sky_between_bare_twigs_is_found_from_one_clearing():
    photo, gaps = canopy(share=0.5)
    photo[~gaps], photo[:60, :60], gaps[:60, :60] = (110, 120, 160), SKY, True
    clearing = np.zeros_like(gaps)
    clearing[:60, :60] = True
    assert np.array_equal(with_gaps(photo, clearing, np.ones_like(gaps)), gaps)


def test_lamps_in_the_dark_are_no_gaps():
    photo = np.full((400, 600, 3), 10, np.uint8)
    photo[100:400:80, 100:600:80] = 255
    assert not with_gaps(
        cv2.dilate(photo, np.ones((9, 9))), np.zeros((400, 600), bool), np.ones((400, 600), bool)
    ).any()
