"""Log irradiance as 16-bit PNG.

A pixel's code is STEPS * asinh(sqrt(irradiance / knee)), plus 32768 if it was clipped in every frame. Above the knee,
where the longest exposure fills the sensor, a step is 0.8% of the irradiance. Below it the steps grow as shot noise
does, so that no bits are spent on noise and none of the signal is lost.
"""

import cv2
import numpy as np
from zlib_ng import zlib_ng

from skyseam.base.arrays import Array
from skyseam.services.files import encode_image
from skyseam.services.store.chunks import HEADER_END, framed, sound_chunks

STEPS = 256
CLIPPED = 0x8000
ROWS_AT_ONCE = 64
# Noise is best told from the mean of two neighbours. OpenCV before 4.12 lacks that option, and tries every filter.
_AVERAGE = (cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_AVG) if hasattr(cv2, "IMWRITE_PNG_FILTER") else ()


def encode_png(pixels: Array) -> bytes:
    """Of a noisy 16-bit image. OpenCV writes it uncompressed, since zlib-ng deflates twice as fast as its own zlib."""
    png = encode_image(pixels, ".png", (cv2.IMWRITE_PNG_COMPRESSION, 0, *_AVERAGE))
    # Huffman codes alone: searching noise for repeats takes longer, and makes a larger file.
    inflater, deflater = zlib_ng.decompressobj(), zlib_ng.compressobj(1, memLevel=9, strategy=zlib_ng.Z_HUFFMAN_ONLY)
    parts = [deflater.compress(inflater.decompress(data)) for kind, data in sound_chunks(png) if kind == b"IDAT"]
    return png[:HEADER_END] + framed(b"IDAT", b"".join((*parts, deflater.flush()))) + framed(b"IEND", b"")


def encode_log_image(log: Array, clipped: Array, knee_log: float) -> bytes:
    codes = np.empty(log.shape, np.uint16)
    for start in range(0, len(log), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        root = cv2.exp(0.5 * (log[rows] - np.float32(knee_log)))
        codes[rows] = np.rint(STEPS * cv2.log(root + np.sqrt(root * root + 1)))  # np.arcsinh takes five times as long
    codes[clipped] |= CLIPPED
    return encode_png(codes)


def decode_log_image(codes: Array, knee_log: float) -> tuple[Array, Array]:
    """Log irradiance, always finite, and the pixels that were clipped."""
    levels = codes & (CLIPPED - 1)
    table = knee_log + 2 * np.log(np.sinh(np.maximum(np.arange(int(levels.max()) + 1), 0.5) / STEPS))
    return table.astype(np.float32)[levels], codes >= CLIPPED


def encode_mask(mask: Array) -> bytes:
    return encode_image(mask.astype(np.uint8) * 255, ".png", (cv2.IMWRITE_PNG_BILEVEL, 1))
