import cv2
import numpy as np
import pytest
from place_scenes import frame, map_of, panorama, skyline

from skyseam.services.places.descriptors import describe_panorama
from skyseam.services.places.matching import Matches, Settings, close_loops, match_traversal
from skyseam.services.places.place_map import PlaceMap
from skyseam.services.places.search import search
from skyseam.services.places.sequence import follow, motion_states, stops, supported
from skyseam.services.places.truth import Truth, measure

PLACES = 45


@pytest.fixture(scope="module")
def day():
    return map_of(frame(place) for place in range(PLACES))


@pytest.mark.parametrize(
    "change",
    [{"shift_px": 40}, {"zoom": 1.25}, {"zoom": 0.8}, {"night": True}, {"night": True, "shift_px": -30, "zoom": 1.1}],
    ids=str,
)
def test_places_are_found_across_shift_zoom_and_night(day, change):
    shown = np.random.default_rng(0).permutation(PLACES)[:15]
    matches = match_traversal(day, map_of(frame(place, **change) for place in shown), Settings())
    assert abs(matches.places - shown).max() <= 1


@pytest.mark.parametrize("feature", ["patches", "edge_patches", "colour_patches"])
def test_patches_follow_near_and_far_parts_that_move_by_different_amounts(day, feature):
    down, across = np.indices((120, 240), np.float32)
    parallax_px = 0.8 * np.maximum(down - 60, 0) + 0.3 * abs(across - 120)  # the ground, and a wall on either side
    shown = np.arange(2, PLACES, 4)
    stepped = map_of(cv2.remap(frame(place), across + parallax_px - 30, down, cv2.INTER_LINEAR) for place in shown)
    alone = np.array([each.name == feature for each in day.kind.features], float)
    assert abs(match_traversal(day, stepped, Settings(weights=alone)).places - shown).max() <= 1


@pytest.mark.parametrize("in_order", [False, True])
def test_seen_places_are_accepted_and_unseen_ones_are_not(day, in_order):
    frames = [frame(place, shift_px=8, noise_seed=1) for place in range(20, 35)] + [
        frame(p, street=1) for p in range(15)
    ]
    matches = match_traversal(day, map_of(frames), Settings(in_order))
    assert matches.accepted.tolist() == [True] * 15 + [False] * 15
    assert matches.places[:15].tolist() == list(range(20, 35))


@pytest.mark.parametrize("size", [1, 2, 5])
def test_a_tiny_map_accepts_its_own_place_and_no_stranger_or_blank(size):
    frames = [frame(0), frame(3, street=1), np.zeros((9, 9), np.uint8), np.full((1, 1, 3), 255, np.uint8)]
    matches = match_traversal(map_of(frame(4 * place) for place in range(size)), map_of(frames), Settings())
    assert matches.accepted.tolist() == [True, False, False, False]


def test_a_blank_frame_does_not_match_a_blank_place():
    blank = np.zeros((120, 240), np.uint8)
    places = map_of([blank, *(frame(place) for place in range(20))])
    assert not match_traversal(places, map_of([blank]), Settings()).accepted.any()


def test_shuffling_the_queries_changes_no_answer(day):
    frames, order = [frame(place, night=True) for place in range(24)], np.random.default_rng(0).permutation(24)
    plain, shuffled = (match_traversal(day, map_of(each), Settings()) for each in (frames, [frames[i] for i in order]))
    assert plain.learnt
    assert shuffled.places.tolist() == plain.places[order].tolist()
    assert shuffled.scores == pytest.approx(plain.scores[order], abs=1e-3)


def test_a_sequence_carries_on_through_frames_that_show_nothing(day):
    walked = np.arange(10, 40)
    frames = [frame(place, street=int(place in (20, 21, 30)), night=True) for place in walked]
    matches = match_traversal(day, map_of(frames), Settings(in_order=True))
    assert abs(matches.places - walked).max() <= 1
    assert not matches.accepted[[10, 11, 20]].any()


@pytest.mark.parametrize("in_order", [False, True])
def test_every_later_lap_closes_loops_and_a_stop_closes_none(in_order):
    walked = [*range(8), *[8] * 25, *range(9, 22), *range(22), *range(8)]
    frames = map_of(frame(place, noise_seed=number) for number, place in enumerate(walked))
    matches = close_loops(frames, Settings(in_order), recent_views=10)
    closed = matches.queries[matches.accepted]
    assert closed.tolist()[:28] == list(range(46, 74))
    assert np.take(walked, matches.places[matches.accepted]).tolist() == np.take(walked, closed).tolist()


def test_stops_and_repeats_are_told_from_movement():
    frames = map_of([frame(0), frame(1), frame(1), frame(1, noise_seed=1), frame(2)])
    assert stops(frames).tolist() == [0, 1, 1, 1, 2]
    assert motion_states(frames).tolist() == [2, 2, 0, 1, 2]


@pytest.mark.parametrize(
    "walked",
    [
        np.arange(600),
        np.arange(0, 600, 12),
        np.arange(100).repeat(4),
        np.arange(200)[::-1],
        np.r_[400:500, [500] * 60, 501:560, 30:130],
    ],
    ids=["long", "fast", "slow", "backwards", "stop and rejoin"],
)
def test_any_pace_is_followed_though_a_third_of_the_best_matches_are_wrong(walked):
    rng = np.random.default_rng(0)
    merit = rng.normal(size=(len(walked), 600))
    merit[np.arange(len(walked)), walked] += 3.6
    candidates = np.argsort(-merit)[:, :32]
    merits = np.take_along_axis(merit, candidates, 1)
    standard = (merits - merits.mean(1, keepdims=True)) / merits.std(1, keepdims=True)
    path = follow(candidates, standard, np.arange(600), 1 + (np.diff(walked, prepend=-1) != 0))
    assert np.mean(candidates[:, 0] == walked) < 0.75
    assert np.mean(abs(path - walked) <= 1) > 0.93


def test_only_progress_along_the_route_lends_support():
    leads = np.full(20, 0.4)
    assert supported(leads, np.arange(20))[4:-4] == pytest.approx(1.2)
    assert supported(leads, np.full(20, 7)).max() < 0.4


def test_precision_and_recall_by_hand():
    scores = np.array([0.9, 0.8, 0.7, 0.7, 0.1])
    matches = Matches(np.arange(5), np.array([0, 2, 2, 9, 4]), scores, scores > 0.5, np.ones(1), learnt=False)
    measured = measure(matches, Truth({0: [0], 1: [1], 2: [7, 2], 4: [4]}, tolerance=1))
    assert (measured["recall_at_1_percent"], measured["recall_at_full_precision_percent"]) == (100, 50)
    assert measured["wrongly_accepted"] == 1
    assert [list(row.values()) for row in measured["precision_recall"]] == [
        [0.9, 100, 25],
        [0.8, 100, 50],
        [0.7, 75, 75],
        [0.1, 80, 100],
    ]


def test_an_unknown_skyline_resembles_no_other():
    places = PlaceMap()
    for place in range(6):
        places.add(str(place), describe_panorama(panorama(skyline(place)), skyline(place), confidence=place % 2))
    column = [feature.name for feature in places.kind.features].index("signature")
    assert not search(places, places.description(0)).similarity[:, column].any()
    assert not search(places, places.description(1)).similarity[::2, column].any()
