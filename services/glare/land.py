"""Land or sea, by the 30-arc-second GLOBE mask in the global-land-mask package."""

from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import SkyseamError
from skyseam.services.extras import needs_extra

CELLS_A_DEGREE = 120
SHAPE = (180 * CELLS_A_DEGREE, 360 * CELLS_A_DEGREE)  # from 90 N and 180 W; true at sea


def over_land(lat: Array, lon: Array) -> Array:
    """Most lakes count as land. Only the rows needed are read: importing the package unpacks all 933 MB."""
    with needs_extra("era5"):
        if not (package := find_spec("global_land_mask")):
            raise ModuleNotFoundError(name="global_land_mask")
    rows = np.minimum((90 - lat) * CELLS_A_DEGREE, SHAPE[0] - 1).astype(int)
    columns = ((lon + 180) * CELLS_A_DEGREE).astype(int) % SHAPE[1]
    is_land = np.zeros(len(rows), bool)
    packed = Path(str(package.origin)).with_name("globe_combined_mask_compressed.npz")
    with ZipFile(packed) as archive, archive.open("mask.npy") as mask:
        np.lib.format.read_magic(mask)
        if np.lib.format.read_array_header_1_0(mask) != (SHAPE, False, np.dtype(bool)):
            raise SkyseamError(f"{packed} is not the mask of global-land-mask 1.0. Install that, or give --keep-land")
        first = rows.min(initial=SHAPE[0])
        for row in range(rows.max(initial=-1) + 1):
            cells = mask.read(SHAPE[1])
            if row >= first:
                is_land[rows == row] = ~np.frombuffer(cells, bool)[columns[rows == row]]
    return is_land
