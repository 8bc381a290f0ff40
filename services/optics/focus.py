"""How sharp an image is, whatever its brightness and contrast."""

import cv2
import numpy as np

from skyseam.services.hdr import Hdr
from skyseam.services.optics.planes import darkness, gradients, linear

FINE_PX, COARSE_PX = 1.0, 4.0
LEAST_EDGE = 0.01  # change of irradiance a pixel, as a share of it, at the coarse scale
LEAST_EDGE_PIXELS = 50


def focus_score(hdr: Hdr) -> float | None:
    """Near 100 when edges are a step, 50 at about 2.5 px of Gaussian blur, and towards 0 beyond. None with no edges.

    Further blurring flattens a sharp edge a lot and a soft one little, so the score compares slopes at two scales.
    """
    light = cv2.medianBlur(linear(hdr), 3)  # a hot pixel is sharp at any focus
    dark = darkness(light, hdr)
    fine, coarse = (cv2.GaussianBlur(light, (0, 0), sigma_px) for sigma_px in (FINE_PX, COARSE_PX))
    fine_slope, coarse_slope = cv2.magnitude(*gradients(fine)), cv2.magnitude(*gradients(coarse))
    contrast = coarse_slope / (coarse + np.float32(dark))
    crest = coarse_slope >= 0.95 * cv2.dilate(coarse_slope, np.ones((5, 5)))
    edges = crest & (contrast > max(LEAST_EDGE, np.percentile(contrast[::4, ::4], 80)))
    if edges.sum() < LEAST_EDGE_PIXELS:
        return None
    steepest = cv2.dilate(fine_slope, np.ones((3, 3)))
    flattening = float(np.median(steepest[edges] / coarse_slope[edges]))
    sharpest = np.hypot(COARSE_PX, 0.65) / np.hypot(FINE_PX, 0.65)  # a pixel's width and the slope's blur a step too
    return max(100 * float(np.log(flattening) / np.log(sharpest)), 0.0)
