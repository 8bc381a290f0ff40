"""The inside of a job's process: a job comes on standard input, and `[error, answer]` goes out."""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import msgspec

from skyseam.base.errors import InputError, SkyseamError, describe
from skyseam.base.units import DAY_S
from skyseam.device.panorama_picture import panorama_picture
from skyseam.device.requests import PanoramaPicture
from skyseam.device.web import jobs
from skyseam.services import horizon, report
from skyseam.services.optics import BOTTOM_DEG, TOP_DEG
from skyseam.services.recording import DataFolder
from skyseam.services.store import ALWAYS, NothingStored, Period, checked_path, last_skyline

NICENESS = 10  # recording comes first


def answer(job: jobs.AnyJob, path: Path) -> Any:
    if isinstance(job, jobs.Calibrate):
        from skyseam.device.web.calibrating import calibrate

        return calibrate(job, path)
    try:
        folder = DataFolder(path)
    except NothingStored:
        if isinstance(job, jobs.Report):
            raise
        return None
    with folder:
        if isinstance(job, jobs.LastDay):
            return report.last_day_html(folder)
        if isinstance(job, jobs.StoredPanorama):
            return _stored_panorama(folder, job.utc_s)
        start_s = folder.runs()[-1]["last_utc_s"] - (job.days or 0) * DAY_S
        period = Period(start_s) if job.days and folder.runs(Period(end_utc_s=start_s)) else ALWAYS
        if isinstance(job, jobs.Horizon):
            return _horizon(folder, period, Path(job.out))
    return report.write_report(path, Path(job.out), period=period)


def _stored_panorama(folder: DataFolder, utc_s: float | None) -> dict[str, Any] | None:
    last = last_skyline(folder.database)
    if utc_s is not None:
        files = folder.capture_files(_capture_at(folder, utc_s)).values()
        if not [checked_path(folder.path, file) for file in files]:
            raise InputError("the capture is in the catalogue, but its images are not on the disk")
    if not last or last.utc_s < (utc_s or 0):
        return None
    stored = folder.capture(_capture_at(folder, last.utc_s))
    if "uv" not in stored.bands:
        return jobs.plain_panorama(PanoramaPicture(last, b"", BOTTOM_DEG, TOP_DEG))
    return jobs.plain_panorama(panorama_picture(last, folder.panorama(stored), draws_skyline=False))


def _capture_at(folder: DataFolder, utc_s: float) -> int:
    if not (found := folder.capture_ids(Period(utc_s - 0.01, utc_s + 0.01))):
        raise InputError("the capture is not in the catalogue. If the clock was just corrected, take another")
    return found[-1]


def _horizon(folder: DataFolder, period: Period, out: Path) -> dict[str, Any]:
    found = horizon.find_horizon(folder, period)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        (files := Path(scratch, "horizon")).mkdir()
        horizon.write_horizon(found, horizon.sun_hours(found), files)
        Path(shutil.make_archive(str(files), "zip", files)).replace(out)
    return {"notes": found.notes()}


if __name__ == "__main__":
    os.nice(NICENESS)
    try:
        outcome = None, answer(msgspec.json.decode(sys.stdin.buffer.read(), type=jobs.AnyJob), Path(sys.argv[1]))
    except (SkyseamError, OSError) as error:
        outcome = describe(error), None  # type: ignore[assignment]
    sys.stdout.buffer.write(msgspec.json.encode(outcome, enc_hook=lambda number: number.tolist()))
