import csv
from concurrent.futures import Executor, Future

import cv2
import numpy as np
import pytest
from glare_scenes import sea_picture

from bench.trail_scenes import Scene
from skyseam.services.trail import LearntTracker, UncheckedTracker


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def wall(tmp_path):
    """Beige, and lit from above."""
    light = np.linspace(1, 0.7, 240)[:, None, None] * (150, 185, 200) + np.random.default_rng(0).normal(
        0, 2, (240, 320, 1)
    )
    cv2.imwrite(str(tmp_path / "wall.jpg"), light.astype(np.uint8))
    return tmp_path / "wall.jpg"


def test_the_sky_is_found_and_a_flower_and_a_wall_have_none(cli, encoder, photos, wall, tmp_path):
    out = tmp_path / "out"
    summary = cli.json("skyline", *photos, wall, "--encoder", encoder.parent, "--out", out, "--overlay")
    assert summary["flags"] == {"no_sky": 2} and summary["notes"] == []
    sky, *others = (cv2.imread(str(out / f"{name}.mask.png"), 0) > 0 for name in ("china", "flower", "wall"))
    assert sky[:120, 380:].all() and not sky[260:].any() and not sky[120:250, 130:220].any()
    assert not any(mask.any() for mask in others)
    pagoda, photo = (cv2.imread(str(path))[120:250, 130:220] for path in (out / "china.overlay.jpg", photos[0]))
    assert pagoda.mean(axis=(0, 1)) == pytest.approx(photo.mean(axis=(0, 1)), abs=2)


def test_masks_made_without_the_encoder_are_made_again_with_it(cli, encoder, wall, tmp_path):
    assert "unchecked" in cli.json("skyline", wall, "--out", tmp_path / "out")["flags"]
    again = cli.json("skyline", wall, "--encoder", encoder.parent, "--out", tmp_path / "out")
    assert (again["resumed"], again["flags"]) == (0, {"no_sky": 1})


def test_only_water_gets_a_glare_grade(cli, encoder, photos, wall, tmp_path):
    cv2.imwrite(str(tmp_path / "sea.png"), sea_picture(0)[0])
    summary = cli.json(
        "glare",
        "classify",
        tmp_path / "sea.png",
        photos[1],
        wall,
        "--encoder",
        encoder.parent,
        "--out",
        tmp_path / "seen.csv",
    )
    sea, *dry = rows_of(tmp_path / "seen.csv")
    assert sea["glare"] == "severe" and float(sea["sea_share"]) > 0.2
    assert [(row["glare"], float(row["sea_share"])) for row in dry] == [("", 0), ("", 0)] and summary["no_water"] == 2


def test_a_trail_is_steered_for_and_a_wall_is_not(cli, encoder, photos, wall, tmp_path):
    frame, truth = Scene().draw(320, 240)[:2]
    cv2.imwrite(str(tmp_path / "path.png"), frame)
    out = tmp_path / "out"
    cli("trail", tmp_path / "path.png", wall, photos[1], "--stills", "--encoder", encoder.parent, "--out", out)
    assert [bool(row["steering_deg"]) for row in rows_of(out / "trail.csv")] == [True, False, False]
    mask = cv2.imread(str(out / "path.mask.png"), 0) > 0
    assert (mask & truth).sum() > 0.75 * (mask | truth).sum()


class WhenTold(Executor):
    def __init__(self):
        self.waiting = []

    def submit(self, function, *arguments):
        self.waiting.append((answer := Future(), function, arguments))
        return answer

    def work(self):
        answer, function, arguments = self.waiting.pop()
        answer.set_result(function(*arguments))


def test_live_frames_never_wait_for_the_scene_and_stop_steering_when_the_view_changes(encoder, flower):
    wide, beside = Scene().draw(400, 240)[0], WhenTold()
    tracker = LearntTracker(encoder, frames_per_look=3, beside=beside)
    assert not tracker.update(wide[:, :320]).found
    beside.work()
    panned = [tracker.update(wide[:, left : left + 320]).steering_deg for left in range(8, 73, 8)]
    assert len(beside.waiting) == 1
    assert panned[-1] == pytest.approx(LearntTracker(encoder).still(wide[:, 72:392]).steering_deg, abs=1.5)
    assert panned[0] - panned[-1] > 10
    assert not tracker.update(flower).found
    beside.work()  # an answer about the trail, which is no longer in view
    assert not tracker.update(flower).found


def test_with_no_encoder_a_trail_has_low_confidence():
    trail = UncheckedTracker().still(Scene().draw(320, 240)[0])
    assert trail.found and trail.confidence <= 0.4
