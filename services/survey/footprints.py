"""The patch of level water that a view covers."""

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.glare import ANGLES, LENS
from skyseam.services.glare.foresee import Views, frame_axes
from skyseam.services.survey.gis import load_shapely

_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], float)  # rightward and upward in the frame


def footprints(views: Views, below: Array, north: Array, height_m: Array, range_m: Array) -> Array:
    """Polygons on a plane where the camera is over `below`, and `north` is a metre to the north, as x + iy.

    Each is cut off at its range along the water. None if anything is unknown, or no water is within range.
    """
    shapely, view = load_shapely(), views.columns()
    axis, right, up = frame_axes(*(view[name] for name in ANGLES + LENS))

    found = np.full(len(below), None, object)
    rows = np.flatnonzero(np.isfinite((axis + right + up).sum(axis=1) + below + range_m) & (height_m > 0))
    frames = np.stack([axis, right, up], axis=1)[rows]
    below, north, height_m, range_m = below[rows], north[rows], height_m[rows], range_m[rows]
    # No ray is shorter than 1, so one that drops by less than this meets the water well out of range, or never.
    points, owners = _lower_parts(-frames[..., 2], height_m / np.hypot(height_m, range_m) / 2)
    east, northward, upward = (frames[owners, 0] + np.einsum("pi,pij->pj", points, frames[owners, 1:])).T
    offsets_m = (northward + 1j * east) * height_m[owners] / -upward
    on_plane = below[owners] + north[owners] * offsets_m
    seeing, rings = np.unique(owners, return_inverse=True)
    if len(seeing):
        found[rows[seeing]] = shapely.polygons(shapely.linearrings(on_plane.real, on_plane.imag, indices=rings))
    far = np.unique(owners[abs(offsets_m) > range_m[owners]])
    reach = shapely.buffer(shapely.points(below[far].real, below[far].imag), (range_m * abs(north))[far], quad_segs=16)
    found[rows[far]] = shapely.intersection(found[rows[far]], reach)
    found[~(shapely.area(found) > 0)] = None
    return found


def _lower_parts(drops: Array, least: Array) -> tuple[Array, Array]:
    """The corners of the part of each frame whose rays drop by more than `least`, and the frame that each is of.

    `drops` is that of the axis, and what a step to the right edge and to the top edge add.
    """
    excess = drops[:, :1] + drops[:, 1:] @ _CORNERS.T - least[:, None]
    following = np.roll(excess, -1, axis=1)
    crosses = (excess > 0) != (following > 0)
    share = excess / np.where(crosses, excess - following, 1)
    crossings = _CORNERS + share[..., None] * (np.roll(_CORNERS, -1, axis=0) - _CORNERS)
    points = np.stack([np.broadcast_to(_CORNERS, crossings.shape), crossings], axis=2)
    kept = np.stack([excess > 0, crosses], axis=2)
    return points[kept], np.nonzero(kept)[0]
