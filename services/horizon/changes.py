"""When the skyline changed for good. A bird, a sunlit wall or a morning of dew passes, and is no change."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.horizon.motion import fit_motion
from skyseam.services.horizon.series import Series, quantiles

LOCAL, MOVED, RECALIBRATED = "local", "moved", "recalibrated"
COLUMNS = 360
BLOCK_S = 3600.0  # captures are pooled by the hour, or more finely in a short recording
BLOCKS_A_DAY, BLOCKS_AFTER, LEAST_BLOCKS = 24, 12, 3
EVERY_LIGHT_S = 22 * 3600.0  # near enough a day
MOST_POOLED, MOST_SEARCHED = 12, 4000  # captures
STEP_DEG = 0.5  # between the usual ranges of a column before and after
LEAST_WIDTH_DEG = 3
SCATTERED_SHARE = 0.1  # of all columns, however narrow each stretch: a small turn shows only at steep edges
WHOLE_VIEW_SHARE = 0.6
EXPLAINED = 0.5
LEAST_MOTION_DEG = 0.3


@dataclass(frozen=True)
class Change:
    index: int  # of the first skyline that shows it
    after_utc_s: float
    by_utc_s: float
    kind: str
    words: str


def find_changes(series: Series) -> list[Change]:
    cuts = (np.flatnonzero(np.diff(series.rows["frame"])) + 1).tolist()
    found = [(cut, RECALIBRATED, "the calibration's north or tilt changed") for cut in cuts]
    for start, stop in pairwise([0, *cuts, len(series)]):
        found += [(start + index, kind, words) for index, kind, words in _lasting_changes(series[start:stop])]
    utc_s = series.rows["utc_s"].tolist()
    return [Change(index, utc_s[index - 1], utc_s[index], kind, words) for index, kind, words in sorted(found)]


def _lasting_changes(series: Series) -> Iterator[tuple[int, str, str]]:
    if len(series) < 2 * LEAST_BLOCKS:
        return
    utc_s = series.rows["utc_s"]
    interval_s = max(float(np.median(np.diff(utc_s))), 1e-3)
    size = max(min(round(BLOCK_S / interval_s), len(series) // (2 * BLOCKS_AFTER)), 1)
    blocks = np.empty((len(series) // size, COLUMNS), np.float32)
    for number in range(len(blocks)):
        pooled = series[number * size : (number + 1) * size].thinned(MOST_POOLED)
        blocks[number] = quantiles(pooled.profiles(COLUMNS)[0], 0.5)[0]

    since, number = 0, LEAST_BLOCKS
    while number <= len(blocks) - LEAST_BLOCKS:
        earlier = blocks[max(since, number - BLOCKS_A_DAY) : number]
        before, after, changed = _compare(earlier, blocks[number : number + BLOCKS_AFTER])
        has_moved = changed.mean() >= SCATTERED_SHARE and _describe(before, after, changed)[0] == MOVED
        # Light on a wall or on snow can mislead for hours, so anything less than a move needs a day on each side.
        a_day_each_side = np.diff(utc_s[[since * size, number * size, -1]]).min() >= EVERY_LIGHT_S
        if not has_moved and not (a_day_each_side and _lasts(changed, earlier, blocks[number : number + BLOCKS_A_DAY])):
            number += 1
            continue
        first = max(since, number - LEAST_BLOCKS) * size
        index = first + _change_point(series[first : (number + LEAST_BLOCKS) * size], changed, before, after)
        since = max(-(-index // size), number)
        if len(later := blocks[since : number + BLOCKS_AFTER]):  # it may have been noticed before it showed in full
            _, after, in_full = _compare(earlier, later)
            changed |= in_full
        yield index, *_describe(before, after, changed)
        number = since + LEAST_BLOCKS


def _compare(earlier: Array, later: Array) -> tuple[Array, Array, Array]:
    """Each one's median, and the columns whose usual ranges lie apart."""
    low, before, high = quantiles(earlier, 0.1, 0.5, 0.9)
    new_low, after, new_high = quantiles(later, 0.1, 0.5, 0.9)
    return before, after, (new_low > high + STEP_DEG) | (new_high < low - STEP_DEG)


def _lasts(changed: Array, earlier: Array, later: Array) -> bool:
    if not changed.any():
        return False
    still = changed & _compare(earlier, later)[2]
    return bool(still.mean() >= SCATTERED_SHARE or _stretches(still))


def _change_point(series: Series, changed: Array, before: Array, after: Array) -> int:
    """The first skyline after a change: the split that leaves the most on the side that they resemble."""
    stride = len(series) // MOST_SEARCHED + 1
    seen = series[::stride].profiles(COLUMNS)[0][:, changed]
    newness = np.nansum(abs(seen - before[changed]) - abs(seen - after[changed]), axis=1)
    return stride * (int(np.cumsum(np.sign(newness))[:-1].argmin()) + 1)


def _describe(before: Array, after: Array, changed: Array) -> tuple[str, str]:
    motion = fit_motion(before, after)
    if motion.explained > EXPLAINED and max(abs(motion.turn_deg), motion.tilt_deg) > LEAST_MOTION_DEG:
        turn_deg = round(motion.turn_deg, 1)
        sense = " clockwise" if turn_deg > 0 else " anticlockwise" if turn_deg < 0 else ""
        return (
            MOVED,
            f"the instrument turned {abs(turn_deg)} deg{sense} and tilted {motion.tilt_deg:.1f} deg",
        )
    if changed.mean() > WHOLE_VIEW_SHARE:
        return MOVED, "the whole view changed: the instrument stands somewhere else"
    parts = []
    for columns in sorted(_stretches(changed), key=len, reverse=True)[:3]:
        rise = max((after - before)[columns], key=abs)
        span = f"azimuth {columns[0]} to {columns[-1] + 1}"
        parts.append(f"{span} is up to {abs(rise):.1f} deg {'higher' if rise > 0 else 'lower'}")
    return LOCAL, "; ".join(parts) or f"{changed.mean():.0%} of the skyline changed, in narrow pieces"


def _stretches(changed: Array) -> list[Array]:
    """The columns of each run that is wide enough. A run may pass through north."""
    columns = np.roll(np.arange(COLUMNS), -int(changed.argmin()))
    runs = np.split(columns, np.flatnonzero(np.diff(changed[columns])) + 1)
    return [run for run in runs if changed[run[0]] and len(run) >= LEAST_WIDTH_DEG]
