"""A capture's panorama as a JPEG, for a phone or a message."""

import cv2
import numpy as np

from skyseam.base.messages import Capture
from skyseam.device.requests import PanoramaPicture
from skyseam.services.files import encode_image
from skyseam.services.hdr.preview import preview
from skyseam.services.optics import Panorama

ORANGE = (0, 159, 230)


def panorama_picture(capture: Capture, panorama: Panorama, draws_skyline: bool) -> PanoramaPicture:
    picture = preview(panorama.uv)
    if draws_skyline and capture.skyline:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
        elevation_deg, (height, width) = np.frombuffer(capture.skyline.elevation_deg, "<f4"), panorama.uv.shape
        rows = (panorama.top_deg - elevation_deg) / (panorama.top_deg - panorama.bottom_deg) * height - 0.5
        points = np.column_stack([(np.arange(len(rows)) + 0.5) * width / len(rows) - 0.5, rows])
        pieces = (piece[np.isfinite(piece[:, 1])] for piece in np.split(points, np.flatnonzero(np.isnan(rows))))
        lines = [np.rint(piece).astype(np.int32) for piece in pieces if len(piece)]
        cv2.polylines(picture, lines, False, ORANGE, 1 + width // 1000, cv2.LINE_AA)
    jpeg = encode_image(picture, ".jpg", (cv2.IMWRITE_JPEG_QUALITY, 85))
    return PanoramaPicture(capture, jpeg, panorama.bottom_deg, panorama.top_deg)
