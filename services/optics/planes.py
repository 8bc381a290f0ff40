"""Small operations on one plane of an image, shared by the fits."""

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.files import eight_bit
from skyseam.services.hdr import Hdr


def linear(hdr: Hdr) -> Array:
    return cv2.exp(hdr.log.astype(np.float32, copy=False))  # four times as fast as numpy without AVX-512


def as_photo(pixels: Array) -> Array:
    """Eight bits. Linear light has no white of its own, so it is exposed as a camera would."""
    if pixels.dtype.kind != "f":
        return eight_bit(pixels)
    light = np.nan_to_num(pixels, posinf=0).clip(0)
    light = light / max(float(np.percentile(light[::4, ::4], 85)), 1e-30)
    return eight_bit(1.3 * light / (1 + light))


def sample(image: Array, x: Array, y: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """The image at a two-dimensional array of points; beyond its border, the nearest pixel."""
    x, y = np.asarray(x, np.float32), np.asarray(y, np.float32)
    return cv2.remap(image, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE)


def within(shape: tuple[int, ...], x: Array, y: Array, margin_px: float = 0.0) -> Array:
    across = (x >= margin_px) & (x <= shape[1] - 1 - margin_px)
    return np.asarray(across & (y >= margin_px) & (y <= shape[0] - 1 - margin_px))


def shrink(image: Array, short_side: int) -> tuple[Array, Array]:
    """The image with at most this short side, and the 3x3 matrix from its pixels to the full image's."""
    factor = min(image.shape) / short_side
    if factor <= 1:
        return image, np.eye(3)
    small = cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return small, np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])


def transform(matrix: Array, x: Array, y: Array) -> tuple[Array, Array]:
    return matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2], matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2]


def gradients(image: Array) -> tuple[Array, Array]:
    """The gradient along x and along y, per pixel."""
    return cv2.Scharr(image, cv2.CV_32F, 1, 0, scale=1 / 32), cv2.Scharr(image, cv2.CV_32F, 0, 1, scale=1 / 32)


def darkness(light: Array, hdr: Hdr) -> float:
    """The irradiance below which contrast is mostly noise or stray light. Added before a logarithm, it hides both."""
    noise = 0.0 if hdr.noise_floor is None else 3 * np.exp(hdr.noise_floor)
    step = max(min(light.shape) // 128, 1)
    return float(max(noise, 0.003 * np.percentile(light[::step, ::step], 90), 1e-30))


def robust_weights(errors: Array, least: float) -> Array:
    """Tukey's biweight, on the errors' own scale but never one finer than `least`."""
    scale = 4.685 * max(robust_sigma(errors), least)
    return np.asarray(np.maximum(1 - (errors / scale) ** 2, 0) ** 2)


def robust_sigma(errors: Array) -> float:
    """The standard deviation of errors about 0, unmoved by a few wild ones."""
    return 1.4826 * float(np.median(np.abs(errors)))


def rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def disc(radius_px: float) -> Array:
    """A structuring element."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius_px) + 1,) * 2)
