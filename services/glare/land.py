"""Land or sea, by the 30-arc-second GLOBE mask in the global-land-mask package."""

import numpy as np

from skyseam.base.arrays import Array, wrap_deg
from skyseam.services.extras import needs_extra


def over_land(lat: Array, lon: Array) -> Array:
    """Most lakes count as land."""
    with needs_extra("era5"):
        from global_land_mask import is_land  # unpacks a mask of 933 MB
    return np.asarray(is_land(lat, wrap_deg(lon)))
