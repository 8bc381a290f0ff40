"""Folders as earlier formats stored them. They are never made again: every later version must open them whole."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from recordings import record, unix

from skyseam.services.store.reader import DataFolder


def test_format_1_opens_whole_and_can_be_recorded_into(tmp_path, cli):
    folder = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "data")
    record(folder, "2026-06-21T10:04:20Z", 60, "sim.size=[128, 96]")
    cli("verify", folder)
    with DataFolder(folder) as data:
        old, new = data.captures()
        assert (old.utc_s, new.utc_s) == pytest.approx((unix("2026-06-21T10:00Z"), unix("2026-06-21T10:05Z")), abs=0.01)
        assert data.image(old).log.mean() == pytest.approx(8.594642, abs=1e-4)
        assert data.mask(old).mean() == pytest.approx(0.452692, abs=1e-6)
        assert data.panorama(old).green.shape == (65, 360)
        assert np.nanmean(data.skylines().elevation_deg[0]) == pytest.approx(16.190416, abs=1e-4)
        assert np.count_nonzero(data.bearings().utc_s < old.utc_s + 100) == 51
        assert len(data.nmea_logs("outside")) == 2
