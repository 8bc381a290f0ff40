"""The steps of `skyseam calibrate`, on frames from the running daemon. It takes up the result at its next capture."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from skyseam.base.devices import SensorInfo
from skyseam.base.errors import InputError
from skyseam.base.sun import sun_position
from skyseam.device.control import CAMERA_S, ask
from skyseam.device.requests import GetRawFrames, GetRig, GetStatus, Rig
from skyseam.device.web.jobs import Calibrate
from skyseam.drivers.protocols import Frame
from skyseam.services.calibrate import Cover, LiveSource, Sources, sight_sun, steps, stored_shots
from skyseam.services.files import encode_figure, encode_image
from skyseam.services.hdr.preview import preview
from skyseam.services.optics import Calibration, Lens, find_sun, self_calibrate
from skyseam.services.recording import DataFolder

FRAMES_AT_ONCE = 4  # a slot can fall between two such turns


def calibrate(job: Calibrate, folder: Path) -> dict[str, Any]:
    rig = ask(folder, GetRig(), CAMERA_S)
    if "uv" not in rig.sensors:
        raise InputError("the uv camera is not working, or not used in this mode. See the status")
    path = Path(rig.calibration_file)
    known = Calibration.load(path) if path.exists() else Calibration()
    known = known.for_lens(Lens(*rig.fisheye) if rig.fisheye else None)
    sources = {
        band: LiveSource(band, sensor, rig.exposures_s[band], partial(_take, folder, band, sensor))
        for band, sensor in rig.sensors.items()
    }
    if job.step == "view":
        return _view(folder, rig, known, sources)
    if job.step == "sun":
        with DataFolder(folder) as data:
            step = steps.sun(sight_sun(*stored_shots(data, None, known)))
    elif job.step == "landmarks":
        if not job.marks:
            raise InputError("tap a landmark first, and give its azimuth")
        marks = np.array([(each.x, each.y, each.azimuth_deg, each.elevation_deg) for each in job.marks], float)
        step = steps.landmarks(known, sources, marks)
    else:
        step = getattr(steps, job.step)(known, sources)
    picture = encode_figure(step.picture, ".jpg")
    step.calibration.save(path)
    return {"findings": step.findings, "jpeg": picture, "id": step.calibration.id}


def _view(folder: Path, rig: Rig, known: Calibration, sources: Sources) -> dict[str, Any]:
    """A picture to tap landmarks in. The sun is one, if it shows and the time and place are known."""
    known, uv = steps.view(known, sources, "uv")
    live, sun = ask(folder, GetStatus()), None
    known = self_calibrate(uv, known=known)
    if (
        known.mirror
        and rig.site
        and live.time_source != "system"
        and (pixel := find_sun(uv, known.mirror, known.struts))
    ):
        azimuth_deg, elevation_deg = map(float, sun_position(live.utc_s, *rig.site))
        sun = {"x": pixel[0], "y": pixel[1], "azimuth_deg": azimuth_deg, "elevation_deg": elevation_deg}
    return {"jpeg": encode_image(preview(uv.log), ".jpg"), "sun": sun if sun and sun["elevation_deg"] > 0 else None}


def _take(folder: Path, band: str, sensor: SensorInfo, cover: Cover, exposures_s: Sequence[float]) -> Iterator[Frame]:
    for start in range(0, len(exposures_s), FRAMES_AT_ONCE):
        for raw in ask(folder, GetRawFrames(band, list(exposures_s[start : start + FRAMES_AT_ONCE]), cover), CAMERA_S):
            pixels = np.frombuffer(raw.pixels, np.uint16).reshape(sensor.height, sensor.width)
            yield Frame(pixels, raw.exposure_s, raw.gain, raw.black_level, 0.0)
