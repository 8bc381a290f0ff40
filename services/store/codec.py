"""Log irradiance as 16-bit PNG.

A pixel's code is STEPS * asinh(sqrt(irradiance / knee)), plus 32768 if it was clipped in every frame. Above the knee,
where the longest exposure fills the sensor, a step is 0.8% of the irradiance. Below it the steps grow as shot noise
does, so that no bits are spent on noise and none of the signal is lost.
"""

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.files import encode_image

STEPS = 256
CLIPPED = 0x8000
ROWS_AT_ONCE = 64
# Row differences and Huffman codes alone: searching noise for repeats takes five times as long, and saves 2%.
PNG_OPTIONS = (cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_HUFFMAN_ONLY)


def encode_log_image(log: Array, clipped: Array, knee_log: float) -> bytes:
    codes = np.empty(log.shape, np.uint16)
    for start in range(0, len(log), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        codes[rows] = np.rint(STEPS * np.arcsinh(np.exp(0.5 * (log[rows] - np.float32(knee_log)))))
    codes[clipped] |= CLIPPED
    return encode_image(codes, ".png", PNG_OPTIONS)


def decode_log_image(codes: Array, knee_log: float) -> tuple[Array, Array]:
    """Log irradiance, always finite, and the pixels that were clipped."""
    levels = codes & (CLIPPED - 1)
    table = knee_log + 2 * np.log(np.sinh(np.maximum(np.arange(int(levels.max()) + 1), 0.5) / STEPS))
    return table.astype(np.float32)[levels], codes >= CLIPPED


def encode_mask(mask: Array) -> bytes:
    return encode_image(mask.astype(np.uint8) * 255, ".png", (cv2.IMWRITE_PNG_BILEVEL, 1))
