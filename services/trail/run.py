"""Tracking through a video or a set of images, and writing what was found as it goes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.batch import Outcome, Row, Workers, run_batch
from skyseam.services.files import (
    Images,
    SourceFrame,
    Video,
    folded,
    read_mask,
    refuse_same_stems,
    refuse_to_overwrite,
    write_image,
    write_rows,
)
from skyseam.services.trail.base import SwarmTracker, Tracker
from skyseam.services.trail.learnt import LearntTracker
from skyseam.services.trail.overlay import draw_overlay, overlay_video
from skyseam.services.trail.paper import PaperTracker, SaliencyTracker
from skyseam.services.trail.result import Trail, View
from skyseam.services.trail.scoring import Score, list_truth, score
from skyseam.services.trail.tracker import UncheckedTracker

METHODS: dict[str, type[SwarmTracker]] = {
    "default": UncheckedTracker,  # with no encoder
    "paper": PaperTracker,
    "saliency": SaliencyTracker,
}
LOOKS_PER_S = 5.0  # in a video. Images may be any time apart, so the scene sees each
TABLE = "trail.csv"
MASK, PICTURE, FILM = ".mask.png", ".overlay.jpg", ".overlay.mp4"
COLUMNS = (
    *("frame", "name", "time_s", "found", "confidence", "steering_deg"),
    *("branches", "left_steering_deg", "right_steering_deg", "centre_lines_px", "checked"),
)
SCORES = tuple(field.name for field in fields(Score))
LINE_POINTS = 9

Tracked = tuple[Row, Array | None]  # with the overlay, if it is for a video


@dataclass(frozen=True)
class Settings:
    out: Path
    method: str = "default"
    view: View | None = None
    seed: int = 0
    stills: bool = False
    overlay: str = "none"  # or "pictures" or "video"
    truth: Path | None = None
    encoder: Path | None = None  # for the default method


@dataclass(frozen=True)
class _Task:
    frame: SourceFrame
    truth: Path | None

    def __str__(self) -> str:
        return str(self.frame.path)


class _Job:
    def __init__(self, settings: Settings, frames_per_look: int) -> None:
        self._settings = settings
        self._tracker: Tracker = (
            LearntTracker(settings.encoder, settings.view, frames_per_look)
            if settings.encoder
            else METHODS[settings.method](settings.view, settings.seed)
        )

    def __call__(self, task: _Task) -> Tracked:
        settings, frame, image = self._settings, task.frame, task.frame.read()
        truth = read_mask(task.truth, image.shape, "its frame") if task.truth else None
        trail = self._tracker.still(image) if settings.stills else self._tracker.update(image)
        size = image.shape[1], image.shape[0]
        write_image(settings.out / f"{frame.stem}{MASK}", trail.mask(*size), (cv2.IMWRITE_PNG_BILEVEL, 1))
        if settings.overlay == "pictures":
            write_image(settings.out / f"{frame.stem}{PICTURE}", draw_overlay(image, trail))
        row = _row(trail, size) | {"checked": settings.encoder is not None}
        row |= {} if truth is None else asdict(score(trail, truth))
        return row, draw_overlay(image, trail) if settings.overlay == "video" else None


def track_frames(
    source: Images | Video,
    settings: Settings,
    workers: Workers,
    watch: Callable[[Iterable[Any]], Iterable[Any]] = iter,
) -> dict[str, Any]:
    """Write the masks, the table and the overlay, and return a summary. `watch` may show progress."""
    refuse_same_stems(source.paths)
    truths = list_truth(settings.truth) if settings.truth else {}
    outputs = (settings.out / f"{path.stem}{suffix}" for path in source.paths for suffix in (MASK, PICTURE))
    refuse_to_overwrite(outputs, source.paths)
    tasks = (_Task(frame, truths.get(folded(frame.stem))) for frame in source)
    film = settings.out / f"{source.stem if isinstance(source, Video) else 'trail'}{FILM}"
    totals: Counter[str] = Counter()
    failed: list[str] = []

    def rows(outcomes: Iterable[Outcome[_Task, Tracked]]) -> Iterator[Row]:
        with ExitStack() as stack:
            add_to_film = None
            for outcome in outcomes:
                frame = outcome.item.frame
                row, picture = outcome.result or ({}, None)
                if outcome.error:
                    failed.append(outcome.error)
                else:
                    totals.update({name: row[name] for name in ("found", *SCORES) if name in row})
                    totals.update(frames=1, forks=row["branches"] > 1, scored="iou" in row)
                if picture is not None:
                    add_to_film = add_to_film or stack.enter_context(overlay_video(film, source.frames_per_s, picture))
                    add_to_film(picture)
                yield {"frame": frame.index, "name": frame.stem, "time_s": frame.time_s, **row}
        if not totals["frames"]:
            raise InputError(failed[0] if failed else f"{source.paths[0]}: no frame could be read")

    frames_per_look = max(round(source.frames_per_s / LOOKS_PER_S), 1) if isinstance(source, Video) else 1
    outcomes = watch(run_batch(_Job(settings, frames_per_look), tasks, workers))
    write_rows(settings.out / TABLE, COLUMNS + SCORES if truths else COLUMNS, rows(outcomes))
    if truths and not totals["scored"]:
        failed.append(f"{settings.truth}: no mask is named after a frame, as STEM.png or STEM{MASK}")
    return _summary(totals, settings, film, source.shortfall) | {"failed": failed}


def _row(trail: Trail, size: tuple[int, int]) -> Row:
    row: Row = {"found": trail.found, "confidence": trail.confidence, "steering_deg": trail.steering_deg}
    if len(trail.branches) > 1:
        row["left_steering_deg"], row["right_steering_deg"] = (branch.steering_deg for branch in trail.branches)
    if trail.found:
        lines = ", ".join(_line_text(branch.centre_line * size) for branch in trail.branches)
        row["centre_lines_px"] = f"MULTILINESTRING ({lines})"
    return row | {"branches": len(trail.branches)}


def _line_text(line_px: Array) -> str:
    points = line_px[np.linspace(0, len(line_px) - 1, LINE_POINTS).round().astype(int)]
    return "(" + ", ".join(f"{x:.0f} {y:.0f}" for x, y in points.tolist()) + ")"


def _summary(totals: Counter[str], settings: Settings, film: Path, shortfall: str | None) -> dict[str, Any]:
    summary: dict[str, Any] = {
        "frames": totals["frames"],
        "with_trail": int(totals["found"]),
        "forks": int(totals["forks"]),
    }
    if scored := int(totals["scored"]):
        summary["scored"] = scored
        summary |= {f"{name}_percent": 100 * totals[name] / scored for name in SCORES}
    summary["wrote"] = [settings.out / TABLE, settings.out / f"*{MASK}"]
    if settings.overlay != "none":
        summary["wrote"].append(film if settings.overlay == "video" else settings.out / f"*{PICTURE}")
    return summary | {"notes": [shortfall] if shortfall else []}
