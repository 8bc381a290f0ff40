"""The scene's figures on real pictures: `python -m training.measure DATA --out DIR`. It needs no torch."""

from collections.abc import Iterator
from pathlib import Path

import click
import cv2
import numpy as np
from tabulate import tabulate

from skyseam.base.arrays import Array
from skyseam.services.files import new_figure, read_image, read_mask, read_table, save_figure, write_image
from skyseam.services.glare import describe_frame
from skyseam.services.scene import find_encoder
from skyseam.services.skyline import CONFIDENT, Default, Projection, SkylineJob, decode, make_method, trace, upright
from skyseam.services.skyline.projections import image_circle
from skyseam.services.trail import LearntTracker, Tracker, UncheckedTracker, draw_overlay
from skyseam.services.trail.paper import PaperTracker, SaliencyTracker
from skyseam.services.trail.scoring import score
from training.sources import BONNET_ROW, UNKNOWN, YES, trail_truth, truth_of
from training.split import TEST, TUNE, pictures

SKY_SETS = {"hdri": "panorama", "pano360": "panorama", "fisheye": "fisheye"}
SKY_SETS |= dict.fromkeys(("web", "ade20k", "camvid", "skyfinder"), "flat")
CROP_PX, SURE_TRAIL, WORST, TILE_PX = 400, 0.9, 20, (380, 260)
BINS = (0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.97, 1.01)

Verdicts = list[tuple[float, bool]]  # a confidence, and whether it was right


def sky(data: Path, part: str, out: Path, verdicts: Verdicts, peers: bool) -> Iterator[dict]:
    methods = {"default": Default(find_encoder())}
    methods |= {"no encoder": Default(), "segmented": make_method("segmented")} if peers else {}
    overlays = []
    for name, kind in SKY_SETS.items():
        paths, columns = pictures(part, data / "sky" / name / "images"), []
        row = {"set": name, "images": len(paths)}
        for label, method in methods.items():
            job = SkylineJob(out / label, method, Projection(kind), overlay=label == "default", profile=True)
            right = []
            for path in paths:
                job(path)
                made, truth = job.outputs(path), truth_of(path)
                right.append(100 * np.mean((read_mask(made["mask.png"]) == (truth == YES))[truth != UNKNOWN]))
                if job.overlay:
                    overlays.append((right[-1], read_image(made["overlay.jpg"])))
                    columns += _columns(path, truth, kind, made["profile.csv"])
            row[label] = f"{np.mean(right):.2f} ({min(right):.1f})"
        verdicts += columns
        yield row | _reliability(columns, CONFIDENT)
    yield {"set": "all"} | _reliability(verdicts, CONFIDENT)
    _write_worst(out / "worst-sky.png", overlays)


def _columns(path: Path, truth: Array, kind: str, profile: Path) -> Verdicts:
    """Right is within a degree, or 1% of a flat photo's height. Unlabelled pixels may be either sky or ground."""
    circle = image_circle(read_image(path)) if kind == "fisheye" else None
    view = upright(decode(truth, path, "log"), Projection(kind, circle=circle)).view
    highest, lowest = (trace(view, view.uv > level).row for level in (0.75 * YES, 0.25 * YES))
    table, rows = read_table(profile, ["confidence"]), len(view.uv)
    if kind == "flat":
        found, slack = table.numbers("y_px") * rows / len(truth), rows / 100
    else:
        slack = rows / (90 if circle else 180)
        found = (90 - table.numbers("elevation_deg")) * slack
    at = np.rint(np.linspace(0, len(highest) - 1, len(found))).astype(int)
    right = (found >= np.nan_to_num(highest[at]) - slack) & (found <= np.nan_to_num(lowest[at], nan=rows) + slack)
    return list(zip(table.numbers("confidence"), right, strict=True))


def trail(data: Path, part: str, out: Path, verdicts: Verdicts, peers: bool) -> Iterator[dict]:
    trackers: dict[str, Tracker] = {"default": LearntTracker(find_encoder())}
    trackers |= (
        {"no encoder": UncheckedTracker(), "paper": PaperTracker(), "saliency": SaliencyTracker()} if peers else {}
    )
    overlays = []
    for name in ("stills", "run"):
        for label, tracker in trackers.items():
            tracker.reset()
            scores = []
            for frame, truth in _crops(pictures(part, data / "trail" / name / "images"), name == "run"):
                found = tracker.update(frame) if name == "run" else tracker.still(frame)
                scores.append(scored := score(found, truth))
                if label == "default":
                    verdicts.append((found.confidence, scored.mask_success))
                    overlays.append((100 * scored.iou, draw_overlay(frame, found)))
            means = {key: 100 * np.mean([vars(each)[key] for each in scores]) for key in vars(scores[0])}
            yield {"frames": f"{len(scores)} {name}", "method": label, **means}
    verdicts += [
        (trackers["default"].still(read_image(path)).confidence, False)
        for path in pictures(part, data / "wild/no-trail")
    ]
    yield {"frames": "all, and those with none", "method": "default"} | _reliability(verdicts, SURE_TRAIL)
    _write_worst(out / "worst-trail.png", overlays)


def _crops(paths: list[Path], is_run: bool) -> Iterator[tuple[Array, Array]]:
    """Off centre, so that a fixed guess does badly: a still's two sides and its whole, or a window that swings."""
    for index, path in enumerate(paths):
        frame, truth = read_image(path)[:BONNET_ROW], trail_truth(path)[:BONNET_ROW] == YES
        left = round((frame.shape[1] - CROP_PX) * (1 + np.sin(index / 6)) / 2)
        for columns in [np.s_[left : left + CROP_PX]] if is_run else np.s_[:CROP_PX, -CROP_PX:, :]:
            yield frame[:, columns], truth[:, columns]


def absent(data: Path, out: Path) -> Iterator[dict]:
    """Pictures with none of what is sought, and the glare of a sea camera. All are of the test part."""
    for label, encoder in {"default": find_encoder(), "no encoder": None}.items():
        job = SkylineJob(out / label, Default(encoder), Projection())
        tracker = LearntTracker(encoder) if encoder else UncheckedTracker()
        (looks := out / label / "glare").mkdir(parents=True, exist_ok=True)

        def grade(path: Path) -> str | None:
            return describe_frame(path, looks, encoder)["glare"]  # noqa: B023

        sea = pictures(TEST, data / "sea/frames/glare", data / "sea/frames/none")
        right = {
            "no sky": [job(path)["sky_share"] == 0 for path in pictures(TEST, data / "wild/no-sky")],
            "no trail": [not tracker.still(read_image(path)).found for path in pictures(TEST, data / "wild/no-trail")],
            "no water": [grade(path) is None for path in pictures(TEST, data / "wild/no-sea")],
            "water": [grade(path) is not None for path in sea + pictures(TEST, data / "sea/phone", data / "sea/drone")],
            "glare or not": [
                (grade(path) in ("intermediate", "severe")) == (path.parent.name == "glare") for path in sea
            ],
        }
        yield {"method": label} | {name: f"{sum(each)} of {len(each)}" for name, each in right.items()}


def _reliability(verdicts: Verdicts, least: float) -> dict[str, str]:
    right = [is_right for confidence, is_right in verdicts if confidence >= least]
    return {
        "confident %": f"{100 * len(right) / len(verdicts):.0f}",
        "of those right %": f"{100 * np.mean(right or 0):.1f}",
    }


def _write_worst(path: Path, overlays: list[tuple[float, Array]]) -> None:
    tiles = [np.zeros((*TILE_PX[::-1], 3), np.uint8)] * WORST
    for index, (figure, picture) in enumerate(sorted(overlays, key=lambda each: each[0])[:WORST]):
        tiles[index] = cv2.resize(picture, TILE_PX, interpolation=cv2.INTER_AREA)
        cv2.putText(tiles[index], f"{figure:.1f}", (4, TILE_PX[1] - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 255, 255))
    write_image(path, np.vstack([np.hstack(tiles[at : at + 5]) for at in range(0, WORST, 5)]))


def _draw_reliability(path: Path, verdicts: dict[str, Verdicts]) -> None:
    figure = new_figure(8, 3.6)
    for axes, (name, pairs) in zip(figure.subplots(1, 2), verdicts.items(), strict=True):
        confidence, right = np.array(pairs, float).T
        bins = [inside for index in range(1, len(BINS)) if (inside := np.digitize(confidence, BINS) == index).any()]
        points = [(confidence[inside].mean(), right[inside].mean()) for inside in bins]
        axes.plot([0, 1], [0, 1], ":", color="grey")
        axes.plot(*zip(*points, strict=True), "o-")
        for inside, point in zip(bins, points, strict=True):
            axes.annotate(inside.sum(), point, (0, -13), textcoords="offset points", ha="center", fontsize=7)
        axes.set(title=f"{name}, with counts", xlabel="Confidence", ylabel="Share that is right", ylim=(-0.1, 1.05))
    save_figure(figure, path)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", type=Path, default=Path("build/measured"), help="For the masks, worst overlays and curves.")
@click.option("--part", type=click.Choice([TEST, TUNE]), default=TEST)
@click.option("--peers/--no-peers", default=True, help="The other methods too.")
def measure(data: Path, out: Path, part: str, peers: bool) -> None:
    columns, trails = [], []
    tables = [sky(data, part, out, columns, peers), trail(data, part, out, trails, peers)]
    for rows in [*tables, absent(data, out)] if part == TEST else tables:
        click.echo(tabulate(list(rows), "keys", "github", floatfmt=".1f") + "\n")
    _draw_reliability(out / "reliability.png", {"Skyline columns": columns, "Trails": trails})


if __name__ == "__main__":
    measure()
