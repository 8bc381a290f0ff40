"""Station folders that hold given skylines and no images, written by the store's own code."""

import json
from contextlib import closing
from uuid import uuid4

import numpy as np

from skyseam.base.arrays import column_azimuths_deg
from skyseam.base.messages import Capture
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.mirror import Attitude, Mirror
from skyseam.services.recording import skyline_cells
from skyseam.services.skyline.find import Skyline
from skyseam.services.store.records import NewCapture, NewFile, Run, Stamp
from skyseam.services.store.stored import calibration_path
from skyseam.services.store.writer import StoreWriter

JUNE_UTC_S, SLOT_S = 1_780_272_000.0, 300
AZIMUTH_DEG = column_azimuths_deg(360)
RELATIVE = Calibration(mirror=Mirror(80, 60, 20, 55))
ALIGNED = Calibration(mirror=RELATIVE.mirror, attitude=Attitude())


def hills(azimuth_deg=AZIMUTH_DEG):
    """A skyline with no symmetry."""
    angle = np.radians(azimuth_deg)
    return 14 + 4 * np.sin(3 * angle) + 3 * np.sin(7 * angle + 1) + 2 * np.sin(23 * angle + 2)


def noisy(elevation_deg, count, seed=0):
    return elevation_deg + np.random.default_rng(seed).normal(0, 0.15, (count, np.shape(elevation_deg)[-1]))


def write_skylines(folder, rows, calibration=ALIGNED, first_slot=0, site=(52.04, 8.49), flags=(), mode="station"):
    """A run of the daemon, with a capture for each row. A height of 45 is "at least"."""
    stamps = [
        Stamp(SLOT_S * slot, JUNE_UTC_S + SLOT_S * slot, "gps")
        for slot in first_slot + np.arange(len(rows), dtype=float)
    ]
    run = Run(uuid4().hex[:6], "boot", mode, SLOT_S, "0", json.dumps({"name": "roof"}), "")
    records = [NewFile(calibration_path(calibration.id), "calibration", calibration.to_bytes())]
    for number, (stamp, row) in enumerate(zip(stamps, np.asarray(rows, float), strict=True)):
        skyline = Skyline(np.zeros((1, 1), bool), row, np.isfinite(row) * 1.0, row >= 45, flags)
        cells = skyline_cells(skyline, "default", calibration)
        records.append(NewCapture(Capture(number, "slot", False, *(site or ()), skyline=cells, **vars(stamp)), []))
    with closing(StoreWriter(folder, run, stamps[0], False)) as writer:
        writer.write(records, stamps[-1], "stopped")
    return folder
