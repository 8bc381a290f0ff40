"""How far to believe that an outlined region is a trail. Some region always stands out a little, even in a lawn."""

import math

from skyseam.drivers.arrays import Array
from skyseam.services.trail.appearance import Sample
from skyseam.services.trail.cues import Cues
from skyseam.services.trail.grid import grown

EDGE_CELLS = 3


def confidence(cues: Cues, cells: Array) -> float:
    """0 to 1."""
    inner, outer = cells & ~grown(cells, -EDGE_CELLS), grown(cells, EDGE_CELLS + 1) & ~grown(cells, 1) & ~cues.sky
    inside, outside = Sample.of(cues, inner), Sample.of(cues, outer)
    if inside is None or outside is None:
        return 0.0
    step = math.sqrt(inside.against(outside, 15 * cues.shade) @ (inside.mean - outside.mean))
    return 1 / (1 + math.exp(2 * (1.3 - step)))
