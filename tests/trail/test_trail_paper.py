import cv2
import numpy as np
import pytest

from bench.trail_scenes import GRAVEL, Scene
from skyseam.services.trail import ants, field, saliency
from skyseam.services.trail.grid import COLUMNS, ROWS
from skyseam.services.trail.motion import Motion
from skyseam.services.trail.paper import HueSaturationModel, PaperTracker, SaliencyTracker
from skyseam.services.trail.scoring import score
from skyseam.services.trail.swarm import Swarm, compiled_swarms

NOTHING = np.zeros((ROWS, COLUMNS), np.float32)


def box(rows, columns):
    cells = NOTHING.copy()
    cells[rows, columns] = 1
    return cells


@pytest.fixture(scope="module")
def walk():
    return [Scene(GRAVEL, offset_m=0.4, width_m=1.0, travelled_m=n / 10).draw() for n in range(12)]


def test_scaling_follows_equations_3_and_4():
    low, high = box(np.s_[45:], np.s_[:]), box(np.s_[:15], np.s_[:])
    weights = np.sqrt(np.arange(ROWS))
    assert saliency.promote(3 * low + 1).max() == pytest.approx((1 - weights[45:].sum() / weights.sum()) ** 2)
    assert saliency.promote(high).max() == pytest.approx((1 - weights[:15].sum() / weights.sum()) ** 2)
    assert not saliency.promote(NOTHING + 0.7).any()


def test_each_conspicuity_map_answers_to_its_own_kind_of_contrast():
    image = np.full((240, 320, 3), 100, np.uint8)
    image[140:180, 40:80] = 220
    image[140:180, 240:280] = (100, 64, 170)  # as bright as the background
    intensity, colour = saliency.conspicuity(image)
    assert min(intensity[40, 15], colour[40, 65]) > 0.8
    assert max(intensity[40, 65], colour[40, 15]) < 0.1


def test_the_field_follows_equations_17_and_18():
    random = np.random.default_rng(0)
    state, pheromone = random.random((2, ROWS, COLUMNS), np.float32)

    def smooth(image, size, sigma):
        return cv2.GaussianBlur(image, (size, size), sigma)

    change = -2 * state + 2.5 * (smooth(state, 25, 4.25) - smooth(state, 91, 14.15)) + 8 * smooth(pheromone, 11, 2.15)
    np.testing.assert_allclose(field.advance(state, pheromone), np.clip(state + 0.03 * change, 0, 1), atol=1e-5)


def test_the_output_is_the_largest_blob_near_the_peak():
    large = box(np.s_[40:50], np.s_[10:20])
    state = 0.18 * large + 0.2 * box(np.s_[5:8], np.s_[5:8]) + 0.16 * box(np.s_[20:50], np.s_[40:70])
    assert np.array_equal(field.most_active(state), large)


@pytest.mark.parametrize("quick", [False, True])
def test_the_field_moves_with_the_picture(quick):
    texture = cv2.resize(np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8), (400, 300))
    motion, state = Motion(quick), box(np.s_[30:36], np.s_[40:46])
    assert np.array_equal(motion.follow(texture[30:270, 40:360], state), state)
    moved = motion.follow(texture[22:262, 56:376], state)
    np.testing.assert_allclose(np.argwhere(moved > 0.5).mean(axis=0), (32.5 + 2, 42.5 - 4), atol=0.3)


def test_with_no_corners_the_field_stays_put():
    motion, blank, state = Motion(quick=False), np.zeros((240, 320, 3), np.uint8), box(30, 40)
    assert np.array_equal(motion.follow(blank, motion.follow(blank, state)), state)


def test_ants_gather_on_a_slanting_ridge_and_stay_within_range():
    rows, columns = np.mgrid[:ROWS, :COLUMNS]
    ridge = (abs(columns - 25 - (ROWS - rows) / 2) < 4).astype(np.float32)
    pheromone = Swarm(20, 10, seed=0, compiled=False).pheromone((ridge, ridge), NOTHING, NOTHING)
    marked = np.flatnonzero(pheromone.max(axis=1) > 0.3 * pheromone.max())
    assert len(marked) > 15
    assert ridge[marked, pheromone[marked].argmax(axis=1)].all()
    assert not pheromone[: ROWS - 6 - ants.MAX_RANGE_CELLS].any()


def test_deposit_follows_equation_6():
    guide, clean, here = [0.0] * (2 * ants.CELLS), [0.0] * (2 * ants.CELLS), ants.cell_at(40, 30)
    ants.deposit(guide, clean, 0, [here], 0.01)
    assert clean[here - 7 : here + 1] == pytest.approx([0, 0.001, 0.0025, 0.004, 0.0055, 0.007, 0.0085, 0.01])
    assert (guide[here], guide[ants.CELLS + here], clean[ants.CELLS + here]) == pytest.approx((0.01, 0.003, 0))


def test_a_familiar_appearance_earns_more_pheromone():
    maps = (box(np.s_[:], np.s_[36:44]),) * 2
    plain, familiar = (Swarm(1, 10, 0, False).pheromone(maps, NOTHING, NOTHING + p).sum() for p in (0, 1))
    assert familiar / plain == pytest.approx((0.008 + 0.01) / 0.008, rel=0.1)


def test_the_centre_behaviour_points_to_the_middle_of_the_run():
    row = [0.0] * 20 + [1.0] * 11 + [0.0] * 49
    assert [ants.off_centre(row, x, x) for x in (20, 25, 30)] == pytest.approx([10 / 11, 0, -10 / 11])


def test_numba_and_python_walk_identically():
    pytest.importorskip("numba")
    first, second, state, likeness = np.random.default_rng(1).random((4, ROWS, COLUMNS), np.float32)
    plain, fast = (Swarm(20, 10, 7, compiled).pheromone((first, second), state, likeness) for compiled in (False, True))
    assert plain.any()
    assert compiled_swarms().result().signatures
    assert np.array_equal(plain, fast)


def test_appearance_is_learnt_only_straight_ahead():
    image = np.full((240, 320, 3), (40, 160, 60), np.uint8)
    image[:, 140:180] = (60, 90, 170)
    model = HueSaturationModel()
    bins = model.bins(image)
    model.learn(bins, box(np.s_[40:], np.s_[:10]) > 0, peak=0.5)
    assert not model.probability(bins).any()
    model.learn(bins, box(np.s_[40:], np.s_[37:43]) > 0, peak=0.5)
    assert model.histogram.sum() == pytest.approx(0.001 * 0.5)
    assert np.array_equal(model.probability(bins), box(np.s_[:], np.s_[35:45]))


def test_the_swarm_keeps_to_the_trail_where_plain_saliency_does_not(walk):
    def successes(tracker):
        return [score(tracker.update(frame), truth).paper_success for frame, truth in walk][4:]

    assert all(successes(PaperTracker()))
    assert not any(successes(SaliencyTracker()))


def test_a_still_is_run_until_the_field_settles(walk):
    frame, truth = walk[0]
    assert score(PaperTracker().still(frame), truth).paper_success


def test_runs_repeat_by_seed(walk):
    def final_field(seed):
        tracker = PaperTracker(seed=seed)
        for frame, _ in walk[:2]:
            tracker.update(frame)
        return tracker.field

    assert np.array_equal(final_field(3), final_field(3))
    assert not np.array_equal(final_field(3), final_field(4))
