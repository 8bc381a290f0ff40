"""What forest ecologists read off the sky's mask: gap fractions and the leaf area index."""

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.horizon.dome import PER_DEG, SHAPE, SOLID_ANGLES, Dome

SECTORS = 8
TABLE_RINGS, TABLE_RING_DEG = 9, 10
INDEX_RINGS, INDEX_RING_DEG = 5, 15  # near those of the LAI-2000 canopy analyser
LEAST_GAP = np.exp(-10)  # stands for none, whose logarithm is infinite


def gap_fractions(dome: Dome) -> list[dict[str, float]]:
    """A row for each sector of each ring, with the angles of its middle. Only what was seen counts."""
    seen = _cells(dome.seen, TABLE_RINGS, TABLE_RING_DEG)
    gaps = _cells(dome.levels * dome.seen, TABLE_RINGS, TABLE_RING_DEG) / 255 / np.where(seen > 0, seen, np.nan)
    return [
        {
            "zenith_deg": (ring + 0.5) * TABLE_RING_DEG,
            "azimuth_deg": (sector + 0.5) * 360 / SECTORS,
            "gap_fraction": round(float(gaps[ring, sector]), 4),
            "seen_share": round(float(seen[ring, sector]), 3),
        }
        for ring, sector in np.ndindex(gaps.shape)
    ]


def canopy_indices(dome: Dome) -> dict[str, float]:
    """Miller's (1967) integral, over whole rings and, for clumped leaves, by Lang and Xiang's (1986) sectors."""
    gaps = (_cells(dome.levels, INDEX_RINGS, INDEX_RING_DEG) / 255).clip(LEAST_GAP)
    zenith = np.radians((np.arange(INDEX_RINGS) + 0.5) * INDEX_RING_DEG)
    weights = 2 * np.cos(zenith) * np.sin(zenith) / np.sin(zenith).sum()
    return {
        "openness": dome.openness(),
        "diffuse_transmittance": float(np.average(gaps.mean(axis=1), weights=weights)),
        "effective_lai": float(abs(weights @ np.log(gaps.mean(axis=1)))),
        "clumped_lai": float(abs(weights @ np.log(gaps).mean(axis=1))),
    }


def _cells(plane: Array, rings: int, ring_deg: int) -> Array:
    """Means by solid angle."""
    rows = rings * ring_deg * PER_DEG
    sectors = plane[:rows].reshape(rings, -1, SECTORS, SHAPE[1] // SECTORS).mean(axis=3)
    weights = SOLID_ANGLES[:rows].reshape(rings, -1, 1)
    return np.asarray(np.sum(sectors * weights, axis=1) / weights.sum(axis=1))
