"""How vehicles move and receivers err: what the live filter and the smoother both assume.

Velocity turns and grows at steady rates, disturbed by white jerk. With complex velocity v and turn rate w,

    v'' = 2 i w v' + w^2 v + noise

whose solutions include every steady turn. The noise's density is the *agility*: it follows the manoeuvres seen.
Variances are those of one axis. Each function takes numbers or arrays.
"""

from typing import Any

import numpy as np

from skyseam.services.bearing.plane import towards

MAX_GAP_S = 43.75  # the mean time of a 45-degree turn in the paper's survey flights
CALM_AGILITY = 0.01  # m^2/s^5, on a straight leg
START_AGILITY = 1.0
MOST_AGILITY = 3.0  # without a limit, jumps that pass for manoeuvres would raise it without end
MANOEUVRE_S = 5.0  # how long a roll into or out of a turn lasts
POSITION_SIGMA_M = (3.0, 12.0)  # of the outside and the inside receiver, until their own is learnt
VELOCITY_SIGMA_MPS = 1.0
LEAST_POSITION_SIGMA_M = 0.3
LEAST_VELOCITY_SIGMA_MPS = 0.1  # receivers' errors wander, and no averaging removes that
WANDER_FIXES = 10.0  # positions share their errors, so beside Doppler velocities this many count as one
FINEST_S = 0.5  # a receiver's errors change more slowly than this, so closer fixes add nothing
OUTLIER = 16.0  # squared error over variance; one good fix in 3000 exceeds it
SURPRISE = 4.0  # how much more variance than predicted a sudden manoeuvre may bring
SLOW_MPS = 3.0
FASTEST_TURN = 1.0  # radians a second
STANDING_MPS = 0.7
UNDER_WAY_MPS = 3.0  # a parked receiver's place wanders, but not this fast
WANDER_M = 10.0  # nor this far beyond what STANDING_MPS explains
FROZEN_MPS = 3.0  # at this speed a position cannot repeat


def turn_rate(velocity: Any, acceleration: Any) -> Any:
    """Radians a second. Damped at walking pace, where it is mostly noise, and capped at high rates."""
    rate = (acceleration * velocity.conjugate()).imag / (abs(velocity) ** 2 + SLOW_MPS**2)
    return rate / (1 + (rate / FASTEST_TURN) ** 4) ** 0.25


def agility(squared_jerk: Any, squared_acceleration: Any) -> Any:
    """The process noise, from local means of the unmodelled jerk and of the acceleration."""
    return np.minimum(CALM_AGILITY + 1.5 * squared_jerk + 0.02 * squared_acceleration, MOST_AGILITY)


def is_moving(speed_mps: Any, velocity_sigma_mps: Any) -> Any:
    """Whether a speed is more than the noise of a parked receiver."""
    return (speed_mps > STANDING_MPS) & (speed_mps > np.minimum(4 * velocity_sigma_mps, velocity_sigma_mps + 10))


def headway_m(before_m: float, speed_mps: float, step_s: float = 1.0) -> float:
    """A running account of the distance covered beyond STANDING_MPS. The speed is 0 unless `is_moving`."""
    return min(max(before_m + (speed_mps - STANDING_MPS) * step_s, 0.0), 2 * WANDER_M)


def is_under_way(speed_mps: Any, headway_m: Any) -> Any:
    """Whether a speed, 0 unless `is_moving`, is more than the slow wander of a parked receiver."""
    return (speed_mps > UNDER_WAY_MPS) | ((speed_mps > 0) & (headway_m > WANDER_M))


def reported_velocity(speed_mps: Any, course_deg: Any) -> Any:
    """NaN if unknown. A receiver that stands still often gives a speed and no course."""
    standing = np.isnan(course_deg) & (speed_mps < STANDING_MPS)
    return np.where(standing, 0, speed_mps * towards(course_deg))
