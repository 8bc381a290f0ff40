"""The median of the skylines since the view last changed, and whether its azimuths are true."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.horizon.changes import MOVED, Change, find_changes
from skyseam.services.horizon.dome import ELEVATIONS_DEG, PER_DEG, SHAPE, Dome, above_outline
from skyseam.services.horizon.motion import filled
from skyseam.services.horizon.result import Horizon
from skyseam.services.horizon.series import Series, quantiles
from skyseam.services.optics import Unwrapper
from skyseam.services.recording import DataFolder
from skyseam.services.store import ALWAYS, ORIGINAL, Period

MOST_COMBINED = 2000  # spread evenly. The median of more is no different
MOST_MASKS = 25
LEAST_SEEN_SHARE = 0.25  # of the skylines must know a column
FIND_NORTH = "Give --north-deg, or run `skyseam calibrate sun` and `reprocess --calibration`, and give its --edition"
NEVER_KNOWN = f"North was not calibrated. {FIND_NORTH}"
LOST = f"The instrument moved, so its calibrated north may not hold here. {FIND_NORTH} with --start after the move"


class NoHorizon(InputError):
    def __init__(self, folder: Path, why: str) -> None:
        super().__init__(f"{folder}: {why}")
        self.why = why


def find_horizon(
    folder: DataFolder,
    period: Period = ALWAYS,
    north_deg: float | None = None,
    site: tuple[float, float] | None = None,
) -> Horizon:
    """The horizon of the period's last view. `north_deg` is true north in the skylines' own azimuths."""
    series = Series.read(folder, folder.edition)
    if not len(chosen := np.flatnonzero(period.holds(series.rows["utc_s"]))):
        raise NoHorizon(folder.path, _why_none(series))
    changes = find_changes(series)  # in all of it: a knock before the period still spoils north
    since = max((change.index for change in changes if change.index <= chosen[-1]), default=0)
    used = series[chosen[chosen >= since]]

    elevation_deg, confidence, at_least = used.thinned(MOST_COMBINED).profiles()
    seen = np.isfinite(elevation_deg).mean(axis=0) >= LEAST_SEEN_SHARE
    if not seen.any():
        raise NoHorizon(folder.path, "the skylines are unknown at every azimuth")
    median, low, high = np.where(seen, quantiles(elevation_deg, 0.5, 0.1, 0.9), np.nan)
    dome = _dome(used, median)
    profile = [median, low, high, confidence.mean(axis=0) * seen, at_least.mean(axis=0) > 0.5]
    median, low, high, confidence, at_least = np.roll(profile, -round((north_deg or 0) / 360 * len(median)), axis=1)
    rows = used.rows
    return Horizon(
        elevation_deg=median,
        low_deg=low,
        high_deg=high,
        confidence=confidence,
        at_least=at_least > 0,
        why_relative=_why_relative(series, changes, int(chosen[-1])) if north_deg is None else "",
        north_given=north_deg is not None,
        site=site or _median_site(rows),
        captures=len(used),
        first_utc_s=float(rows["utc_s"][0]),
        last_utc_s=float(rows["utc_s"][-1]),
        simulated=bool(rows["simulated"].any()),
        flagged=series.flagged,
        changes=changes,
        dome=dome and dome.turned(-round((north_deg or 0) * PER_DEG)),
    )


def _dome(series: Series, outline_deg: Array) -> Dome | None:
    """By the vote of some captures' masks; None if they were not kept. What the rig cannot see follows the outline."""
    folder, masks, calibration = series.folder, [], None
    for capture in map(folder.capture, series.thinned(MOST_MASKS).rows["id"].tolist()):
        with suppress(InputError, OSError):
            calibration = calibration or folder.calibration(str(capture.calibration))
            masks.append(folder.mask(capture))
    if not (masks and calibration and calibration.mirror):
        return None
    masks = [mask for mask in masks if mask.shape == masks[0].shape]
    sky, view = 2 * np.sum(masks, axis=0) > len(masks), Unwrapper(calibration, masks[0].shape[1])
    top_deg, bottom_deg = calibration.mirror.top_deg, calibration.mirror.bottom_deg
    rows = np.floor((top_deg - ELEVATIONS_DEG) / (top_deg - bottom_deg) * len(sky)).astype(int)
    levels, valid = (
        cv2.resize(plane.astype(np.uint8) * 255, (SHAPE[1], len(sky)), interpolation=cv2.INTER_AREA).take(
            rows, 0, mode="clip"
        )
        for plane in (sky, view.valid)
    )
    seen = (valid == 255) & ((rows >= 0) & (rows < len(sky)))[:, None]
    return Dome(np.where(seen, levels, above_outline(filled(outline_deg))), seen, guesses_all_unseen=False)


def _why_none(series: Series) -> str:
    if len(series):
        return "no sound skyline lies between --start and --end"
    if series.flagged:
        return f"every skyline is flagged ({', '.join(f'{count} {flag}' for flag, count in series.flagged.items())})"
    return "no skyline was recorded in station mode"


def _why_relative(series: Series, changes: list[Change], index: int) -> str:
    row = series.rows[index]
    if not row["north_known"]:
        return NEVER_KNOWN
    frame = series.frames[row["frame"]]
    if series.edition != ORIGINAL:
        recorded = Series.read(series.folder, ORIGINAL)
        if frame not in recorded.frames:  # made afterwards, and nothing says on which side of a move
            return LOST if _moves(series, changes, frame) else ""
        series, changes = recorded, find_changes(recorded)
    return LOST if any(capture <= row["id"] for capture in _moves(series, changes, frame)) else ""


def _moves(series: Series, changes: list[Change], frame: object) -> list[int]:
    """The first capture after each move of the instrument under one north."""
    rows = [series.rows[change.index] for change in changes if change.kind == MOVED]
    return [int(row["id"]) for row in rows if series.frames[row["frame"]] == frame]


def _median_site(rows: Array) -> tuple[float, float] | None:
    if not len(placed := rows[np.isfinite(rows["lat"])]):
        return None
    lat, lon = (float(np.sort(placed[name])[len(placed) // 2]) for name in ("lat", "lon"))
    return lat, lon
