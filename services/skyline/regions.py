"""The open sky, cell by cell: what is reached from above without crossing an outline, and looks the part."""

import cv2
import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.services.skyline.cells import extend, joined, rank
from skyseam.services.skyline.cues import Cues
from skyseam.services.skyline.cut import Borders, cut

CLOUD_SLOPE = 0.04  # edges up to this steep are crossed freely
SIDESTEP = 0.002
FAINTEST_OUTLINE = 0.015  # under a perfectly even sky
ROUGH = 1.3
ENTRY_DEPTH = 4.0
ENTRY_DARK = 0.3
ENTRY_EDGE = 3.0
ENTRY_FREE = 0.15
PRIOR = 1.1
DETOUR = 0.6
DETOUR_S = 0.3
SHADE = 0.7
SHADE_S = 0.12
DEPTH = 0.2
TEXTURE = 0.3
DARK = 1.2
GREEN = 0.8
BRIGHT = 0.4
LIKE = 0.45
SURE = 0.04
BORDER = 15.0
STEP = 0.3
SALIENT = 2.5
KEEP = 0.24


def open_sky(cues: Cues) -> tuple[Array, Array]:
    """The cells of open sky, and those of them that are in no doubt."""
    entry, salience = _entry_costs(cues), _salience(cues)
    detour, shade = _cheapest_way_down(entry, cues.edge), _straight_way_down(entry, salience)
    placed = (
        PRIOR
        + DETOUR * np.expm1(-detour / DETOUR_S)
        + SHADE * np.expm1(-shade / SHADE_S)
        - DEPTH * cues.cells.depth
        - TEXTURE * np.minimum(cues.texture / 0.2, 1)
        + BRIGHT * np.clip(cues.cell_level, -2, 0.5)
    )
    borders = _borders(cues, salience)
    sky: Array = np.exp(-np.minimum((detour + shade) / (2 * SURE), 30)) * ~cues.too_low
    for is_second in (False, True):
        level, tint = extend([cues.cell_level, cues.cell_tint], sky)
        brighter, bluer = cues.cell_level - level, cues.cell_tint - tint
        evidence = placed + DARK * np.clip(brighter, -1, 0) + GREEN * np.clip(bluer, -1, 0)
        if is_second:
            evidence += LIKE * _likeness(brighter, bluer, sky, ~sky & ~cues.too_low)
        evidence[cues.too_low] = -5
        sky = joined(cut(evidence, borders), detour < KEEP, connectivity=4)
    return sky, sky & (detour < 0.045)


def _entry_costs(cues: Cues) -> Array:
    """Paths start where the view is high, bright and even. Under a canopy, the best such place lies lower."""
    depth = ENTRY_DEPTH * np.maximum(cues.cells.depth - cues.open_depth, 0)
    merit = ENTRY_DARK * cues.cell_level - ENTRY_EDGE * np.minimum(cues.edge, 0.3) - depth
    costs = np.maximum(rank(merit.max(axis=0), 0.9) - merit - ENTRY_FREE, 0) + 0.2 * depth
    return np.asarray(costs - costs.min())


def _salience(cues: Cues) -> Array:
    """Outlines against the roughness just above them: a hazy ridge counts under a clear sky, and not among clouds."""
    rough = cv2.blur(np.minimum(cues.edge, 0.08), (15, 8), anchor=(7, 7), borderType=cv2.BORDER_REPLICATE)
    return np.asarray(cues.outline / (FAINTEST_OUTLINE + ROUGH * np.vstack([rough[:2], rough[:-2]])))


def _cheapest_way_down(entry: Array, edge: Array) -> Array:
    """The least that a path must pay for edges on its way to each cell, going down and sideways."""
    tolls = np.maximum(edge - CLOUD_SLOPE, 0)
    along = np.cumsum(tolls + SIDESTEP, axis=1)
    costs, row = np.empty_like(entry), entry[0]
    for index, (toll, start, passed) in enumerate(zip(tolls, entry, along, strict=True)):
        row = np.minimum(row + toll, start)
        from_left = np.minimum.accumulate(row - passed) + passed
        from_right = np.minimum.accumulate((row + passed)[::-1])[::-1] - passed
        costs[index] = row = np.minimum(from_left, from_right)
    return np.asarray(np.maximum(costs, 0))


def _straight_way_down(entry: Array, salience: Array) -> Array:
    """The like for light that falls and spreads. Little gets through a gap in an outline, where a path would leak."""
    passes, sources = np.exp(-np.clip(salience - 1, 0, 4)), np.exp(-10 * np.minimum(entry, 3))
    light, row = np.empty_like(entry), sources[:1]
    for index in range(len(entry)):
        light[index] = row = np.maximum(cv2.blur(row, (5, 1)) * passes[index], sources[index])
    return np.asarray(-np.log(light) / 10)


def _borders(cues: Cues, salience: Array) -> Borders:
    """A border is cheap along an outline and where the ground's side is the darker."""
    unmarked = BORDER * (0.05 + 1 / (1 + (salience / SALIENT) ** 3))

    def cost(rise: Array, marked: Array) -> Array:
        return np.asarray(marked * (0.02 + 1 / (1 + (np.maximum(-rise, 0.4 * rise) / STEP) ** 2)))

    down, between_rows = np.diff(cues.cell_level, axis=0), np.minimum(unmarked[1:], unmarked[:-1])
    across, between_columns = np.diff(cues.cell_level, axis=1), np.minimum(unmarked[:, 1:], unmarked[:, :-1])
    return Borders(
        cost(down, between_rows),
        cost(-down, between_rows),
        cost(across, between_columns),
        cost(-across, between_columns),
    )


def _likeness(brighter: Array, bluer: Array, sky: Array, ground: Array) -> Array:
    """From 1 for a colour that only this image's sky has, to -1 for one that only its ground has."""
    bins = np.clip(6 * brighter + 18, 0, 31).astype(np.intp) * 32 + np.clip(16 * bluer + 16, 0, 31).astype(np.intp)
    in_sky, in_ground = (
        cv2.GaussianBlur(np.bincount(bins[part], minlength=1024).reshape(32, 32).astype(np.float32), (0, 0), 0.8)
        for part in (sky, ground)
    )
    return np.asarray(((in_sky - in_ground) / (in_sky + in_ground + 1)).take(bins))
