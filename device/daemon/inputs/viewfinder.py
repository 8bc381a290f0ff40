"""Single frames for somebody who is aiming, focusing or calibrating. This runs in the camera's process."""

from dataclasses import replace

import cv2
import numpy as np
from msgspec import structs

from skyseam.base.arrays import Array
from skyseam.base.devices import SensorInfo
from skyseam.device.daemon.inputs.camera_workers import STALE_FRAME_S, CameraWorker, TrailWorker
from skyseam.device.requests import GetLiveFrame, GetRawFrames, LiveFrame, RawFrame
from skyseam.drivers.bracket import frame_timeout_s, take_bracket
from skyseam.drivers.protocols import Clock, Frame
from skyseam.services.files import encode_image
from skyseam.services.hdr import fuse_bracket
from skyseam.services.optics import focus_score

WHOLE_PX, WINDOW_PX, OVERLAY_PX = 760, 240, 480  # the widest that each picture is
CLIPPED_LEVEL = 15 / 16  # of the sensor's range
BRIGHT_PERCENTILE, BRIGHT_LEVEL = 98, 0.85  # the automatic exposure lets the sun clip, but not the sky
RED = (0, 0, 255)
_GAMMA = np.rint(255 * np.linspace(0, 1, 1024) ** (1 / 2.2)).astype(np.uint8)


def sky(
    worker: CameraWorker, sensor: SensorInfo, clock: Clock, exposure_s: float, asked: GetLiveFrame
) -> tuple[LiveFrame, float]:
    """The frame, and the longest exposure that would hardly clip."""
    (frame,) = take_bracket(worker.camera, sensor, [exposure_s], clock)
    bright = float(np.percentile(_levels(frame.pixels[::7, ::7], frame, sensor), BRIGHT_PERCENTILE))
    change = 0.3 if bright >= CLIPPED_LEVEL else BRIGHT_LEVEL / max(bright, 0.01)
    return _live_frame(frame, sensor, asked), exposure_s * change


def forward(worker: TrailWorker, sensor: SensorInfo, asked: GetLiveFrame) -> LiveFrame:
    """The tracker keeps charge of the exposure."""
    from skyseam.services.trail import draw_overlay

    live = _live_frame(worker.camera.next_frame(frame_timeout_s(STALE_FRAME_S)), sensor, asked)
    if not worker.seen:
        return live
    picture, trail = worker.seen
    scale = OVERLAY_PX / picture.shape[1]
    return structs.replace(live, whole=_jpeg(draw_overlay(cv2.resize(picture, None, fx=scale, fy=scale), trail)))


def raw_frames(worker: CameraWorker, sensor: SensorInfo, clock: Clock, asked: GetRawFrames) -> list[RawFrame]:
    cover = getattr(worker.camera, "cover", lambda cover: None)  # a real lens is covered by hand
    cover(asked.cover)
    try:
        frames = take_bracket(worker.camera, sensor, asked.exposures_s, clock)
        return [RawFrame(each.pixels.tobytes(), each.exposure_s, each.gain, each.black_level) for each in frames]
    finally:
        cover("nothing")


def _live_frame(frame: Frame, sensor: SensorInfo, asked: GetLiveFrame) -> LiveFrame:
    pitch, band = 2 if sensor.bayer else 1, "uv" if asked.name == "uv" else "green"
    step = pitch * -(-sensor.width // (pitch * WHOLE_PX))
    site = sensor.bayer.index("B" if band == "uv" else "G") if sensor.bayer else 0
    whole = _levels(frame.pixels[site // 2 :: step, site % 2 :: step], frame, sensor)

    side = min(WINDOW_PX, sensor.width // 2, sensor.height // 2) // 2 * 2
    left, top = (
        int(np.clip(np.nan_to_num(share * length) - side / 2, 0, length - side)) // 2 * 2
        for share, length in ((asked.x, sensor.width), (asked.y, sensor.height))
    )
    window = replace(frame, pixels=frame.pixels[top : top + side, left : left + side])
    hdr = fuse_bracket([window], replace(sensor, width=side, height=side), band=band)
    light = np.exp(hdr.log - np.percentile(hdr.log[::2, ::2], 99.5))  # a dark part is brightened, to focus by
    return LiveFrame(
        whole=_jpeg(_shown(whole, whole >= CLIPPED_LEVEL)),
        magnified=_jpeg(_shown(light, hdr.clipped)),
        window=(left / sensor.width, top / sensor.height, side / sensor.width, side / sensor.height),
        focus=focus_score(hdr),
        clipped=float(np.mean(whole >= CLIPPED_LEVEL)),
        exposure_s=frame.exposure_s,
    )


def _levels(pixels: Array, frame: Frame, sensor: SensorInfo) -> Array:
    """As shares of the sensor's range."""
    above_black = pixels.astype(np.float32) - np.float32(frame.black_level)
    return np.asarray(above_black / np.float32(sensor.white_level - frame.black_level))


def _shown(levels: Array, clipped: Array) -> Array:
    grey = _GAMMA.take((levels * (len(_GAMMA) - 1)).astype(np.int32), mode="clip")
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    picture[clipped] = RED
    return picture


def _jpeg(picture: Array) -> bytes:
    return encode_image(picture, ".jpg", (cv2.IMWRITE_JPEG_QUALITY, 80))
