import cv2
import numpy as np
import pytest

from skyseam.base.errors import InputError
from skyseam.services.files.frames import open_frames


@pytest.mark.parametrize(
    "names",
    [
        ["1.png", "2.png", "10.png", "11.png"],
        ["a9.png", "A10.PNG", "b1.png"],
        ["1700000003.png", "1700000003.25.png", "1700000003.5.png", "1700000010.0.png"],
        ["run2_9.png", "run2_10.png", "run10_1.png"],
    ],
)
def test_images_come_in_counting_order(tmp_path, names):
    for level, name in enumerate(names):
        cv2.imwrite(str(tmp_path / name), np.full((8, 8), level, np.uint8))
    assert [(frame.name, frame.read()[0, 0, 2]) for frame in open_frames([tmp_path])] == [
        (name, level) for level, name in enumerate(names)
    ]


def test_a_video_gives_named_frames_with_their_times(tmp_path):
    writer = cv2.VideoWriter(str(video := tmp_path / "walk.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (64, 48))
    for level in (0, 100, 200):
        writer.write(np.full((48, 64, 3), level, np.uint8))
    writer.release()
    frames = list(open_frames([video]))
    assert [frame.name for frame in frames] == ["walk-000000", "walk-000001", "walk-000002"]
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.2, 0.4])
    assert [frame.read().mean() for frame in frames] == pytest.approx([0, 100, 200], abs=3)
    with pytest.raises(InputError, match="one video at a time"):
        open_frames([video, tmp_path])


def test_too_many_images_and_too_large_a_video_are_refused(tmp_path, monkeypatch):
    writer = cv2.VideoWriter(str(video := tmp_path / "walk.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (64, 48))
    writer.write(np.zeros((48, 64, 3), np.uint8))
    writer.release()
    for name in ("a.png", "b.png"):
        (tmp_path / name).touch()
    monkeypatch.setattr("skyseam.services.files.frames.MAX_VIDEO_PIXELS", 64 * 48 - 1)
    monkeypatch.setattr("skyseam.services.files.images.MAX_IMAGES", 1)
    for source in (video, tmp_path):
        with pytest.raises(InputError, match="over the limit"):
            open_frames([source])


def test_photos_in_a_cards_subfolders_are_not_passed_over_in_silence(cli, tmp_path):
    (tmp_path / "DCIM/100NIKON").mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "DCIM/100NIKON/a.png"), np.zeros((64, 64, 3), np.uint8))
    command = ("glare", "classify", tmp_path / "DCIM", "--out", tmp_path / "seen.csv")
    assert "100NIKON" in cli.error(*command)
    cv2.imwrite(str(tmp_path / "DCIM/b.png"), np.zeros((64, 64, 3), np.uint8))
    assert "100NIKON" in cli(*command).stdout
