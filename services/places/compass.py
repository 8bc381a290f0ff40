"""The rotation between two panoramic skylines, and a signature of a skyline that no rotation changes."""

from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg, wrap_deg

COLUMNS = 720
SIGNATURE_HARMONICS = 32
TRUSTED_CONFIDENCE = 0.6  # unrelated skylines stay below this
_DETAIL_BLUR_DEG = 0.4
_EDGE_BLUR_DEG = 2.5
_TREND_BLUR_DEG = 12.0
_OBJECT_WIDTH_DEG = 2.0
_FAINT_RELIEF_DEG = 0.1  # extraction noise alone gives a flat horizon about this much
_LEAST_KNOWN_SHARE = 0.25
_LEAST_CONFIDENCE = 0.2  # of a column


@dataclass(frozen=True)
class Rotation:
    angle_deg: float | None  # how far the second view's nose is turned clockwise from the first's
    confidence: float

    @property
    def trusted(self) -> bool:
        return self.confidence >= TRUSTED_CONFIDENCE

    def heading_from(
        self, first_heading_deg: float | None, least_confidence: float = TRUSTED_CONFIDENCE
    ) -> float | None:
        """The second view's heading, if the first's is known and the rotation is sure enough."""
        if (
            self.angle_deg is None
            or self.confidence < least_confidence
            or first_heading_deg is None
            or np.isnan(first_heading_deg)
        ):
            return None
        return (first_heading_deg + self.angle_deg) % 360


def resampled(elevation_deg: Array, columns: int, confidence: Array | float = 1.0) -> Array:
    """A skyline on another number of columns, NaN where it is unknown or doubtful. Confident columns count for more."""
    weight = np.where(np.isfinite(elevation_deg), np.nan_to_num(confidence), 0.0)
    weighted, total = (_column_means(values, columns) for values in (np.nan_to_num(elevation_deg) * weight, weight))
    return np.where(total > _LEAST_CONFIDENCE, weighted / np.maximum(total, 1e-12), np.nan)


def _column_means(values: Array, columns: int) -> Array:
    if len(values) < columns:
        return np.interp(column_azimuths_deg(columns), column_azimuths_deg(len(values)), values, period=360)
    edges = np.linspace(0, len(values), columns + 1)
    area = np.interp(edges, np.arange(len(values) + 1), np.concatenate([[0.0], np.cumsum(values)]))
    return np.asarray(np.diff(area) / np.diff(edges))


def relief(elevation_deg: Array) -> Array:
    """A skyline less its mean and the sine wave that a tilt adds; zero where it is unknown."""
    known = np.isfinite(elevation_deg)
    if known.mean() < _LEAST_KNOWN_SHARE:
        return np.zeros(len(known))
    azimuth = np.radians(column_azimuths_deg(len(known)))
    tilt = np.column_stack([np.ones(len(known)), np.cos(azimuth), np.sin(azimuth)])
    fitted = tilt @ np.linalg.lstsq(tilt[known], elevation_deg[known], rcond=None)[0]
    return np.where(known, elevation_deg - fitted, 0.0)


def signature(elevation_deg: Array) -> Array:
    """The strength of each harmonic from the second up. A turn changes only their phases."""
    harmonics = np.arange(2, 2 + SIGNATURE_HARMONICS)
    amplitude = np.abs(np.fft.rfft(relief(elevation_deg))[harmonics]) / len(elevation_deg)
    return np.asarray(np.sqrt(amplitude * harmonics), np.float32)


def landmarks(elevation_deg: Array, trend_deg: float = _TREND_BLUR_DEG) -> Array:
    """The steps and peaks of a skyline, in degrees, compressed so that no one object dominates."""
    known, shape = np.isfinite(elevation_deg), relief(elevation_deg)
    cover = np.maximum([_blurred(known, _DETAIL_BLUR_DEG), _blurred(known, trend_deg)], 1e-3)
    detail = known * (_blurred(shape, _DETAIL_BLUR_DEG) / cover[0] - _blurred(shape, trend_deg) / cover[1])
    usual = 2 * np.abs(detail).mean() + _FAINT_RELIEF_DEG
    return np.asarray(usual * np.arcsinh(detail / usual))


def has_landmarks(marks: Array) -> bool:
    """Whether `landmarks` are of real objects, which are wider than the noise of a flat or badly found skyline."""
    shared = marks @ np.roll(marks, round(_OBJECT_WIDTH_DEG * len(marks) / 360))
    return bool(shared > 0.25 * (marks @ marks + _FAINT_RELIEF_DEG**2 * len(marks)))


def _blurred(values: Array, sigma_deg: float) -> Array:
    spectrum = np.fft.rfft(values)
    return np.fft.irfft(spectrum * np.exp(-0.5 * (np.arange(len(spectrum)) * np.radians(sigma_deg)) ** 2), len(values))


def correlations(first: Array, second: Array) -> Array:
    """For each turn by a whole column, how well the `landmarks` of `second` fit those of `first`, or of each first."""
    spectrum = np.fft.rfft(first) * np.conj(np.fft.rfft(second))
    floor = _FAINT_RELIEF_DEG**2 * second.shape[-1]  # two flat horizons say nothing, however alike their ripples
    energy = ((first**2).sum(-1, keepdims=True) + floor) * ((second**2).sum() + floor)
    return np.asarray(np.fft.irfft(spectrum, second.shape[-1]) / np.sqrt(energy))


def rotation_between(first_deg: Array, second_deg: Array) -> Rotation:
    """Skylines are elevations at any number of columns, clockwise from the nose, NaN where unknown.

    Confidence is the share of the way from the next best turn to a perfect fit that the best turn goes.
    """
    skylines = [resampled(skyline, COLUMNS) for skyline in (first_deg, second_deg)]
    fit = correlations(*(landmarks(skyline) for skyline in skylines))
    best = int(fit.argmax())
    if fit[best] < 1e-6:
        return Rotation(None, 0.0)
    other_peaks = (fit >= np.roll(fit, 1)) & (fit >= np.roll(fit, -1)) & (np.arange(COLUMNS) != best)
    rival = fit[other_peaks].max(initial=0.0)

    # Broad shapes find the right peak; sharp edges say where its top is.
    sharp = fit + correlations(*(landmarks(skyline, _EDGE_BLUR_DEG) for skyline in skylines))
    top = best - 2 + int(sharp.take(range(best - 2, best + 3), mode="wrap").argmax())
    before, peak, after = sharp.take([top - 1, top, top + 1], mode="wrap")
    fraction = np.clip(0.5 * (after - before) / max(2 * peak - before - after, 1e-12), -0.5, 0.5)
    return Rotation(wrap_deg(float(top + fraction) * 360 / COLUMNS), float((fit[best] - rival) / (1 - rival)))
