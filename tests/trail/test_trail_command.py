import csv
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from bench.trail_scenes import Scene

CAMERA = ("--depression-deg", 10, "--height-m", 1.2)
HEADINGS_DEG = (-6, -3, 0, 3, 6, 9)


@pytest.fixture(scope="module")
def drawn():
    return [Scene(heading_deg=heading, travelled_m=n / 10).draw() for n, heading in enumerate(HEADINGS_DEG)]


@pytest.fixture
def walk(tmp_path, drawn):
    """Frames numbered 7 to 12, in `côté est`, with their masks in `truth`."""
    for name, part in (("côté est", 0), ("truth", 1)):
        (tmp_path / name).mkdir()
        for number, pair in enumerate(drawn, 7):
            cv2.imwrite(str(tmp_path / name / f"frame{number}.png"), pair[part].astype(np.uint8))
    return tmp_path / "côté est"


def write_video(path, frames, codec):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 5, (320, 240))
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def table(out):
    with (out / "trail.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def steering_deg(out):
    return [float(row["steering_deg"]) for row in table(out)]


def test_a_folder_gives_masks_rows_pictures_and_scores(cli, walk, tmp_path, drawn):
    out = tmp_path / "out"
    summary = cli.json("trail", walk, "--out", out, "--truth", tmp_path / "truth", *CAMERA)
    assert [summary[key] for key in ("frames", "with_trail", "scored", "forks")] == [6, 6, 6, 0]
    assert summary["paper_success_percent"] == summary["mask_success_percent"] == 100
    assert [row["name"] for row in table(out)] == [f"frame{number}" for number in range(7, 13)]
    assert steering_deg(out) == pytest.approx(HEADINGS_DEG, abs=1)
    masks = [cv2.imread(str(out / f"frame{number}.mask.png"), cv2.IMREAD_UNCHANGED) for number in range(7, 13)]
    assert set(np.unique(masks)) == {0, 255}
    ious = [
        ((mask > 0) & truth).sum() / ((mask > 0) | truth).sum() for mask, (_, truth) in zip(masks, drawn, strict=True)
    ]
    assert 90 < summary["iou_percent"] == pytest.approx(100 * np.mean(ious))
    picture, frame = cv2.imread(str(out / "frame7.overlay.jpg")).astype(int), drawn[0][0]
    assert (picture - frame)[200:220, 100:120, 0].mean() > 40
    assert abs((picture - frame)[100:120, :40].mean()) < 2


def test_forks_and_no_trail_in_the_table(cli, tmp_path):
    fork = Scene(width_m=1.1, fork_m=3)
    for name, scene in (("=fork", fork), ("lawn", Scene(None))):
        cv2.imwrite(str(tmp_path / f"{name}.png"), scene.draw()[0])
    summary = cli.json("trail", tmp_path, "--stills", "--out", tmp_path / "out", *CAMERA, "--look-ahead-m", 7)
    forked, lawn = table(tmp_path / "out")
    assert (summary["with_trail"], summary["forks"], forked["branches"], forked["name"]) == (1, 1, "2", "'=fork")
    sides_deg = [float(forked[f"{side}_steering_deg"]) for side in ("left", "right")]
    assert sides_deg == pytest.approx(fork.steering_deg(7), abs=1.5)
    assert forked["centre_lines_px"].startswith("MULTILINESTRING ((")
    assert forked["centre_lines_px"].count("), (") == 1
    assert [lawn[key] for key in ("found", "steering_deg", "branches", "centre_lines_px")] == ["false", "", "0", ""]


@pytest.mark.parametrize(("name", "codec"), [("100% été.MP4", "mp4v"), ("walk.avi", "MJPG"), ("walk.mkv", "mp4v")])
def test_a_video_gives_times_and_an_overlay_video(cli, tmp_path, drawn, name, codec):
    video, out = write_video(tmp_path / name, [frame for frame, _ in drawn], codec), tmp_path / "out"
    summary = cli.json("trail", video, "--out", out, *CAMERA)
    assert "warning" not in summary
    assert [float(row["time_s"]) for row in table(out)] == pytest.approx(np.arange(6) / 5)
    assert steering_deg(out) == pytest.approx(HEADINGS_DEG, abs=1)
    assert len(list(out.glob(f"{video.stem}-00000?.mask.png"))) == 6
    overlay = cv2.VideoCapture(summary["wrote"][-1])
    assert (overlay.get(cv2.CAP_PROP_FRAME_COUNT), overlay.get(cv2.CAP_PROP_FPS)) == (6, 5)


@pytest.mark.parametrize("name", ["cut.avi", "cut.mkv"])
def test_a_truncated_video_keeps_what_could_be_read_and_says_so(cli, tmp_path, drawn, name):
    video = write_video(tmp_path / name, [frame for frame, _ in drawn] * 4, "MJPG")
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    summary = cli.json("trail", video, "--out", tmp_path / "out")
    assert 9 <= summary["frames"] == len(table(tmp_path / "out")) <= 13
    assert f"cut short or damaged: {summary['frames']} of its 24 frames" in summary["notes"][0]


def test_an_unreadable_video_is_named_and_nothing_is_written(cli, tmp_path, drawn):
    video = write_video(tmp_path / "cut.mp4", [frame for frame, _ in drawn], "mp4v")
    video.write_bytes(video.read_bytes()[:5000])
    assert "cut.mp4: not a readable video" in cli.error("trail", video, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_damaged_image_is_named_and_the_rest_are_done(cli, walk, tmp_path):
    (walk / "frame9.png").write_bytes(b"not a picture")
    assert "frame9.png: not a readable image" in cli.error("trail", walk, "--out", tmp_path / "out")
    assert [row["found"] for row in table(tmp_path / "out")] == ["true", "true", "", "true", "true", "true"]


def test_images_as_people_save_them(cli, tmp_path, drawn):
    frame = drawn[-1][0]
    for name, image in {
        "deep.png": frame.astype(np.uint16) * 257,
        "ten bits.tif": frame.astype(np.uint16) * 4,
        "alpha.PNG": cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA),
        "grey.png": cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY),
        "linear.hdr": (frame.astype(np.float32) / 255) ** 2.2,
    }.items():
        cv2.imwrite(str(tmp_path / name), image)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(frame[..., ::-1])).save(tmp_path / "turned.jpg", exif=exif, quality=95)
    cli("trail", tmp_path, "--stills", "--out", tmp_path / "out", *CAMERA)
    assert steering_deg(tmp_path / "out") == pytest.approx([9] * 6, abs=1)


def test_frames_of_odd_and_mixed_sizes_make_one_overlay_video(cli, tmp_path, drawn):
    for name, size in (("a", (321, 241)), ("b", (1, 1)), ("c", (1500, 900))):
        cv2.imwrite(str(tmp_path / f"{name}.png"), cv2.resize(drawn[0][0], size))
    summary = cli.json("trail", tmp_path, "--out", tmp_path / "out", "--overlay", "video")
    assert cv2.VideoCapture(summary["wrote"][-1]).get(cv2.CAP_PROP_FRAME_COUNT) == 3
    assert cv2.imread(str(tmp_path / "out/c.mask.png")).shape[:2] == (900, 1500)


def test_the_papers_method_has_no_confidence_and_repeats_by_seed(cli, walk, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        cli("trail", walk, "--out", tmp_path / name, "--method", "paper", "--seed", seed, "--overlay", "none")
    assert table(tmp_path / "a") == table(tmp_path / "b") != table(tmp_path / "c")
    assert {row["confidence"] for row in table(tmp_path / "a")} == {""}
    assert not list(tmp_path.glob("a/*overlay*"))


def test_stills_give_the_same_rows_in_parallel(cli, walk, tmp_path):
    for jobs in (1, 2):
        cli("trail", walk, "--stills", "--jobs", jobs, "--out", tmp_path / str(jobs))
    assert table(tmp_path / "1") == table(tmp_path / "2")


def test_true_masks_that_do_not_fit(cli, walk, tmp_path):
    truth, arguments = tmp_path / "truth", ("trail", walk, "--out", tmp_path / "out", "--truth")
    cv2.imwrite(str(truth / "frame8.png"), np.zeros((10, 20), np.uint8))
    assert "frame8.png: the mask is 20x10 pixels, but its frame is 320x240" in cli.error(*arguments, truth)
    for mask in list(truth.iterdir()):
        mask.rename(truth / f"other-{mask.name}")
    assert "no mask is named after a frame" in cli.error(*arguments, truth)


def test_inputs_are_never_overwritten(cli, walk, tmp_path):
    assert "also an input" in cli.error("trail", walk, "--out", walk, status=2)
    second = shutil.copy(walk / "frame8.png", walk / "frame7.mask.png")
    assert "also an input" in cli.error("trail", walk / "frame7.png", second, "--out", walk, status=2)
    shutil.copy(walk / "frame7.png", walk / "frame7.jpg")
    assert "would write the same output" in cli.error("trail", walk, "--out", tmp_path / "out")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--jobs", 2), "need --stills"),
        (("--look-ahead-m", 5), "needs --height-m"),
        (("--hfov-deg", 200), "field of view"),
    ],
)
def test_wrong_calls(cli, walk, tmp_path, flags, message):
    assert message in cli.error("trail", walk, "--out", tmp_path / "out", *flags, status=2)


def test_a_short_run_loads_nothing_heavy(walk, tmp_path):
    program = (
        "import sys; from skyseam.device.cli import skyseam; skyseam(sys.argv[1:], standalone_mode=False);"
        "assert not {'numba', 'scipy', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, "trail", walk, "--out", tmp_path / "out"], check=True)
