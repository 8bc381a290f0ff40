"""How much of a submerged target's contrast the sun's glint takes away, along lines of sight to the sea.

Vectors are (x, y, up) triples of arrays, in a frame whose x axis points upwind. Radiances are in units of the sun's
irradiance above the air, per steradian.
"""

from typing import TypeAlias

import numpy as np

from skyseam.base.arrays import Array

Vector: TypeAlias = tuple[Array, Array, Array]

MEAN_OCEAN_WIND_MPS = 7.0
WATER_INDEX = 1.34
OPTICAL_DEPTH = 0.2  # clear sea air, in green light
SKY_RADIANCE = 0.03
WATER_RADIANCE = 0.01  # what comes up from below under an overhead sun
SWELL_SLOPE_VARIANCE = 0.003  # in each direction; keeps a windless sea from being a perfect mirror
SUNSET_DEG = -0.27  # apparent elevation at which the upper limb goes


def slope_variances(wind_mps: Array, direction_known: Array) -> tuple[Array, Array]:
    """Cox and Munk's mean square slopes along and across the wind, or their mean if its direction is unknown."""
    along = np.maximum(0.00316 * wind_mps, SWELL_SLOPE_VARIANCE)
    across = SWELL_SLOPE_VARIANCE + 0.00192 * wind_mps
    mean = (along + across) / 2
    return np.where(direction_known, along, mean), np.where(direction_known, across, mean)


def fresnel(cos_incidence: Array) -> Array:
    """The share of unpolarised light that water reflects."""
    g = np.sqrt(cos_incidence**2 + (WATER_INDEX**2 - 1))
    plus, minus = g + cos_incidence, g - cos_incidence
    polarised = (cos_incidence * plus - 1) / (cos_incidence * minus + 1)
    return np.asarray(0.5 * (minus / plus) ** 2 * (1 + polarised**2))


def facing_area(cos_zenith: Array, slope_variance: Array) -> Array:
    """The area that a unit of rough sea turns towards a direction: the cosine, but not 0 at the horizon.

    This is the cosine times 1 + Smith's shadowing term, in a closed form that is exact at both ends.
    """
    return np.asarray((cos_zenith + np.sqrt(cos_zenith**2 + (2 / np.pi) * slope_variance * (1 - cos_zenith**2))) / 2)


def glint_radiance(sun: Vector, sight: Vector, along: Array, across: Array) -> Array:
    """Sunlight mirrored into downward lines of sight by the facets that happen to have the right slope."""
    x, y, up = sun[0] - sight[0], sun[1] - sight[1], np.maximum(sun[2] - sight[2], 1e-3)  # the facet's normal
    x2, y2, up2 = x * x, y * y, up * up
    length2 = x2 + y2 + up2
    exponent = np.minimum((x2 / along + y2 / across) / (2 * up2), 60)  # denormal numbers are slow
    density = np.exp(-exponent) / (2 * np.pi * np.sqrt(along * across))
    variance = (along + across) / 2
    lit = np.maximum(sun[2], 1e-3) / facing_area(sun[2], variance)
    mirrored = fresnel(np.sqrt(length2) / 2) * density * (length2 / up2) ** 2
    return np.asarray(mirrored * lit / (4 * facing_area(-sight[2], variance)))


def contrast_lost(sun: Vector, sight: Vector, along: Array, across: Array) -> Array:
    """Glint as a share of all the light from the sea, 0..1. A veil of that share takes as much of any contrast."""
    height = np.maximum(sun[2], 0)
    air_mass = 1 / (height + 0.025 * np.exp(-11 * height))  # Rozenberg
    glint = np.exp(-OPTICAL_DEPTH * air_mass) * glint_radiance(sun, sight, along, across)
    # Waves tilt towards a grazing viewer, so the sky is never mirrored as fully as on flat water.
    mirrored_sky = fresnel(np.minimum(np.sqrt(sight[2] ** 2 + (along + across)), 1))
    daylight = 0.03 + height
    background = SKY_RADIANCE * np.sqrt(daylight) * mirrored_sky + WATER_RADIANCE * daylight * (1 - mirrored_sky)
    return np.asarray(glint / (glint + background))
