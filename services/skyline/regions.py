"""The open sky, cell by cell: weigh the evidence for each cell, then cut along the outlines."""

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline import path_costs
from skyseam.services.skyline.cells import extrapolate, quantile, seeded_regions
from skyseam.services.skyline.cues import Cues
from skyseam.services.skyline.cut import Borders, cut
from skyseam.services.skyline.holes import leafiness

# A cell starts with this much in its favour, and each cue, which runs to 1, takes its weight away.
FAVOUR = 1.1
HARD_TO_REACH, SHADED, LOW, UNDER_HORIZON, TEXTURED, UNDER_LAMPS = 0.6, 0.7, 0.2, 4.0, 0.3, 1.5
SHADED_ALL_ROUND = 0.55  # a panorama takes in cloud banks that look like ridges, and has its own search for far hills
DIM, DARKER, GREENER, UNLIKE_SKY = 0.8, 0.8, 0.5, 1.1
EASY_PATH, LONGEST_PATH = 0.04, 0.3  # costs: up to the first there is no doubt, and a region needs one below the second
BORDER_COST = 12.0  # for each cell of a border that nothing marks
BORDER_STEP, BORDER_SALIENCE = 0.3, 2.5  # either one halves it
LEAST_OPEN_SHARE, CANOPY_CONTRAST = 0.02, 1.5
LAMP_LEVEL, LAMP_EDGE, LAMP_DENSITY = 0.2, 0.15, 0.05
SEEN, SEEN_FAVOUR = 0.7, 0.5  # evidence for each unit of the scene's log odds, and to start with
GAP_ODDS = -4.0  # the least for a gap in a wood
SURE_ODDS, MOST_ODDS, LEAST_SURE_SHARE = 2.0, 7.0, 0.002  # with a smaller share that is sure, there is no sky


def open_sky(cues: Cues) -> tuple[Array, Array]:
    """The cells of open sky, and those of them that are in no doubt."""
    if cues.odds is not None:
        return _seen_sky(cues, cues.odds)
    entry, salience = path_costs.entry_costs(cues), path_costs.salience(cues)
    path, shade = path_costs.cheapest_path(cues, entry), path_costs.shade(entry, salience)
    placed = (
        FAVOUR
        - HARD_TO_REACH * (1 - np.exp(-path / LONGEST_PATH))
        - (SHADED_ALL_ROUND if cues.has_horizon else SHADED) * (1 - np.exp(-shade / (3 * EASY_PATH)))
        - LOW * cues.cells.depth
        - UNDER_HORIZON * cues.too_low
        - TEXTURED * np.minimum(cues.texture / 0.2, 1)
        - DIM * np.clip(-cues.cell_level / 2, 0, 1)
    )
    if cues.is_night:
        placed -= UNDER_LAMPS * _under_lamps(cues)
    borders = _borders(cues, salience)

    # The first cut models the sky on the cells that are easy to reach, and the second on what the first one found.
    sky: Array = np.exp(-np.minimum((path + shade) / (2 * EASY_PATH), 30)) * ~cues.too_low
    for is_second in (False, True):
        level, tint = extrapolate([cues.cell_level, cues.cell_tint], sky)
        brighter, bluer = cues.cell_level - level, cues.cell_tint - tint
        evidence = placed - DARKER * np.clip(-2 * brighter, 0, 1) - GREENER * np.clip(-bluer, 0, 1)
        if is_second:
            evidence -= UNLIKE_SKY * _colour_evidence(brighter, bluer, sky, ~sky & ~cues.too_low)
        evidence[cues.far_too_low] = -5
        sky = seeded_regions(cut(evidence, borders), path < LONGEST_PATH, connectivity=4)
    gaps = _canopy_gaps(cues) if sky.mean() < LEAST_OPEN_SHARE and not cues.is_night else False
    return sky | gaps, (sky & (path < EASY_PATH)) | gaps


def _seen_sky(cues: Cues, odds: Array) -> tuple[Array, Array]:
    """The scene knows what things are, but only coarsely. Colour and outlines say where they end."""
    sure = odds > SURE_ODDS
    gaps = np.zeros_like(sure)
    if sure.mean() < LEAST_OPEN_SHARE and not cues.is_night:  # in a wood, no patch is mostly sky
        gaps = _canopy_gaps(cues) & (odds > GAP_ODDS) & ((leafiness(cues) > 0.5) | cues.has_horizon)
        gaps &= gaps.mean() > LEAST_SURE_SHARE
    if sure.mean() < LEAST_SURE_SHARE:
        return gaps, gaps
    level, tint = extrapolate([cues.cell_level, cues.cell_tint], sure)
    brighter, bluer = cues.cell_level - level, cues.cell_tint - tint
    entry, salience = path_costs.entry_costs(cues), path_costs.salience(cues)
    path, shade = path_costs.cheapest_path(cues, entry), path_costs.shade(entry, salience)
    evidence = (
        SEEN * np.clip(odds, -MOST_ODDS, MOST_ODDS)
        - HARD_TO_REACH * (1 - np.exp(-path / LONGEST_PATH))
        - SHADED * (1 - np.exp(-shade / (3 * EASY_PATH)))
        - DARKER * np.clip(-2 * brighter, 0, 1)
        - UNLIKE_SKY * _colour_evidence(brighter, bluer, sure, (odds < -SURE_ODDS) & (odds > -MOST_ODDS))
        - UNDER_HORIZON * cues.too_low
    )
    if cues.is_night:
        evidence -= UNDER_LAMPS * _under_lamps(cues)
    sky = cut(evidence + SEEN_FAVOUR, _borders(cues, salience))
    return sky | gaps, (sky & sure) | gaps


def _canopy_gaps(cues: Cues) -> Array:
    """The sky in a wood, where none is open: the brightest cells overhead, if far brighter than the rest."""
    overhead = ~cues.too_low & (cues.cells.depth < 0.5)
    brightest = quantile(cues.cell_level[: len(overhead) // 2], 0.98)
    stands_out = brightest > quantile(cues.cell_level, 0.5) + CANOPY_CONTRAST
    return np.asarray(overhead & (cues.cell_level > brightest - 0.2) & stands_out)


def _under_lamps(cues: Cues) -> Array:
    """At night the ground may be as dark and even as the sky, but it carries the lamps, which outshine the sky."""
    lamps = (cues.cell_level > LAMP_LEVEL + max(quantile(cues.cell_level[:2], 0.9), 0)) & (cues.edge > LAMP_EDGE)
    density = cv2.blur(lamps.astype(np.float32), (41, 3))
    return np.asarray(np.minimum(np.maximum.accumulate(density, axis=0) / LAMP_DENSITY, 1))


def _borders(cues: Cues, salience: Array) -> Borders:
    """The cost of each border: low along an edge, and lowest where the ground's side is the darker."""
    unmarked = BORDER_COST * (0.05 + 1 / (1 + (salience / BORDER_SALIENCE) ** 3))

    def cost(rise: Array, without_step: Array) -> Array:
        return np.asarray(without_step * (0.02 + 1 / (1 + (np.maximum(-rise, 0.4 * rise) / BORDER_STEP) ** 2)))

    down, between_rows = np.diff(cues.cell_level, axis=0), np.minimum(unmarked[1:], unmarked[:-1])
    across, between_columns = np.diff(cues.cell_level, axis=1), np.minimum(unmarked[:, 1:], unmarked[:, :-1])
    return Borders(
        below=cost(down, between_rows),
        above=cost(-down, between_rows),
        right=cost(across, between_columns),
        left=cost(-across, between_columns),
    )


def _colour_evidence(brighter: Array, bluer: Array, sky: Array, ground: Array) -> Array:
    """From -1 for a colour that only this image's sky has, to 1 for one that only its ground has."""
    bins = np.clip(6 * brighter + 18, 0, 31).astype(np.intp) * 32 + np.clip(16 * bluer + 16, 0, 31).astype(np.intp)
    in_sky, in_ground = (
        cv2.GaussianBlur(np.bincount(bins[part], minlength=1024).reshape(32, 32).astype(np.float32), (0, 0), 0.8)
        for part in (sky, ground)
    )
    return np.asarray(((in_ground - in_sky) / (in_ground + in_sky + 1)).take(bins))
