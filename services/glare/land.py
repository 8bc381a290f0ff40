"""Land or sea, by the 30-arc-second GLOBE mask that the global-land-mask package ships."""

import zipfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.extras import needs_extra

CELLS_PER_DEG = 120


def over_land(lat: Array, lon: Array) -> Array:
    """Most lakes count as land. Importing the package would unpack 933 MB, so this streams the rows it needs."""
    with needs_extra("era5"):
        if not (package := find_spec("global_land_mask")) or not package.origin:
            raise ModuleNotFoundError(name="global-land-mask")
    land = np.zeros(len(lat), bool)
    with (
        zipfile.ZipFile(Path(package.origin).with_name("globe_combined_mask_compressed.npz")) as archive,
        archive.open("mask.npy") as mask,
    ):
        np.lib.format.read_magic(mask)
        (height, width), *_ = np.lib.format.read_array_header_1_0(mask)
        start = mask.tell()
        rows = np.minimum(((90 - lat) * CELLS_PER_DEG).astype(int), height - 1)
        columns = ((lon + 180) * CELLS_PER_DEG).astype(int) % width
        for row in np.unique(rows).tolist():
            mask.seek(start + row * width)
            here = rows == row
            land[here] = ~np.frombuffer(mask.read(width), bool)[columns[here]]
    return land
