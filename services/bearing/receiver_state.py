"""The live filter's estimates for one receiver: fix interval, noise, velocity lag and clock offset."""

import math
from dataclasses import dataclass

from skyseam.drivers.nmea import Fix
from skyseam.services.bearing import model

CLOCK_STEP_S = 2.0
SLOWEST_S = 15.0  # rows are foreseen between fixes that come at least this often
LOST_AFTER_S = 5.0  # of fixes that are all disbelieved
LOST_AFTER_FIXES = 3
NOISE_MEMORY_FIXES = 60
LAG_MEMORY_S = 1800.0
LATENCY_SIGMA_S = 1.0  # how much two receivers differ in the delay from an epoch to its sentences
OFFSET_VARIANCE_PER_S = 1e-5
CONFIRMED_SIGMA_S = 0.3  # an offset this well known from positions owes nothing more to arrival times
LOST_OFFSET_SIGMA_S = 10.0
LEAD_DECAY = 0.02  # seconds a second, so that the lead follows a clock that drifts or steps back a little


@dataclass
class Noise:
    variance: float
    least_variance: float
    jump_share: float = 0.02

    def learn(self, sound: float, misfit: float) -> None:
        """`sound` is the probability that the fix was no jump. `misfit` averages 2 when the variance is right."""
        self.jump_share = min(max(self.jump_share + (1 - sound - self.jump_share) / NOISE_MEMORY_FIXES, 0.002), 0.2)
        change = (min(misfit, model.OUTLIER / 2) / 2 - 1) / NOISE_MEMORY_FIXES
        self.variance = min(max(self.variance * (1 + change), self.least_variance), 1e4 * self.least_variance)


class ReceiverState:
    def __init__(self, position_sigma_m: float) -> None:
        self.position = Noise(position_sigma_m**2, model.LEAST_POSITION_SIGMA_M**2)
        self.velocity = Noise((model.VELOCITY_SIGMA_MPS / 2) ** 2, model.LEAST_VELOCITY_SIGMA_MPS**2)
        self.believed_utc_s = -math.inf
        self.heading: tuple[float, float] | None = None  # time and degrees
        self.alt_m: float | None = None
        self.lead_s = -math.inf  # its clock minus the monotonic one, by the least delayed of its recent fixes
        self.is_backlog = False  # the last fix came hard on the heels of the one before: both were held up
        self._last: tuple[Fix, float] | None = None
        self._interval_s = 1.0
        self._frozen, self._span = False, math.nan
        self._doubted, self._doubted_since_s = 0, 0.0
        self._last_motion: tuple[float, complex, complex] | None = None
        self._lag_sums = [0.0, 0.0]

    @property
    def good_until_utc_s(self) -> float:
        """When its next fix is well overdue."""
        return self.believed_utc_s + 1.5 * self._interval_s + 1

    @property
    def lag_s(self) -> float:
        """How far its speed and course trail its positions."""
        return min(max(self._lag_sums[0] * self.lag_variance, -2), 2)

    @property
    def lag_variance(self) -> float:
        return 1 / (max(self._lag_sums[1], 0) + 10)  # at rest the sum is noise, of either sign

    def repeats_a_time(self, fix: Fix) -> bool:
        return self._last is not None and 0 <= self._last[0].utc_s - fix.utc_s <= CLOCK_STEP_S / 2

    def arrive(self, fix: Fix, arrived_s: float, speed_mps: float) -> tuple[bool, bool]:
        """Whether its clock is new or has stepped, and whether its position is frozen."""
        last, self._last = self._last, (fix, arrived_s)
        if last is None:
            self.lead_s = fix.utc_s - arrived_s
            return True, False
        step_s, waited_s = fix.utc_s - last[0].utc_s, arrived_s - last[1]
        # Sentences that were held up arrive in a burst, which is no step.
        stepped = not 0 < step_s <= max(waited_s, self._interval_s) + CLOCK_STEP_S
        self.is_backlog = not stepped and waited_s < step_s / 4
        self.lead_s = max(fix.utc_s - arrived_s, -math.inf if stepped else self.lead_s - LEAD_DECAY * waited_s)
        if 0 < step_s <= SLOWEST_S:
            self._interval_s = max(step_s, 0.95 * self._interval_s)
        if (fix.lat, fix.lon) != (last[0].lat, last[0].lon):
            self._frozen = False
        elif fix.speed_mps is None:
            self._frozen = speed_mps > model.FROZEN_MPS or (self._frozen and not math.isfinite(speed_mps))
        else:
            self._frozen = speed_mps > model.FROZEN_MPS or fix.speed_mps > model.FROZEN_MPS
        return stepped, self._frozen

    def adds_news(self, fix: Fix, finest_s: float) -> bool:
        """Only the first fix in each such span of its clock does, unless that one was doubted."""
        last, self._span = self._span, (fix.utc_s + 0.01) // finest_s
        return self._span != last or self._doubted > 0

    def believe(self, utc_s: float) -> None:
        self.believed_utc_s, self._doubted = utc_s, 0

    def doubt(self, arrived_s: float) -> bool:
        """Count a rejected fix. Returns whether so many were rejected that the filter is probably the one at fault."""
        self._doubted += 1
        if self._doubted == 1:
            self._doubted_since_s = arrived_s
        if self._doubted >= LOST_AFTER_FIXES and arrived_s - self._doubted_since_s >= LOST_AFTER_S:
            self._doubted = 0
            return True
        return False

    def learn_lag(self, utc_s: float, position: complex, velocity: complex, acceleration: complex) -> None:
        """Estimate the velocity's lag: it misses the step between two positions by lag times its own change."""
        last, self._last_motion = self._last_motion, (utc_s, position, velocity)
        if last and 0 < (step_s := utc_s - last[0]) < 3:
            short = position - last[1] - step_s * (velocity + last[2]) / 2
            for index, change in enumerate((short, velocity - last[2])):
                kept = self._lag_sums[index] * (1 - step_s / LAG_MEMORY_S)
                self._lag_sums[index] = kept + (change * acceleration.conjugate()).real / self.position.variance

    def forget_map(self) -> None:
        self._last_motion = None


@dataclass
class LiveOffset:
    """The inside clock minus the outside clock: first from arrival times, then from where the inside receiver is."""

    seconds: float
    variance: float = LATENCY_SIGMA_S**2
    is_confirmed: bool = False  # by positions
    _learnt_utc_s: float = math.inf
    _misses: int = 0

    def follow_arrivals(self, guess_s: float) -> None:
        """The first guess may come from sentences that were held up, so later ones replace it."""
        if self._learnt_utc_s == math.inf:
            self.seconds = guess_s
        elif not self.is_confirmed and abs(guess_s - self.seconds) > 3 * math.sqrt(self.variance) + LATENCY_SIGMA_S:
            self.seconds, self.variance = guess_s, LATENCY_SIGMA_S**2

    def learn(self, utc_s: float, miss_m: complex, velocity: complex, variance_m2: float) -> None:
        """Correct the offset by the along-track error: an underestimate puts the inside fixes behind the path."""
        speed_mps = abs(velocity)
        self.variance += OFFSET_VARIANCE_PER_S * min(max(utc_s - self._learnt_utc_s, 0), 1e4)
        self._learnt_utc_s = utc_s
        along_m = miss_m * velocity.conjugate() / speed_mps
        expected_m2 = variance_m2 + self.variance * speed_mps**2
        if max(along_m.real**2, along_m.imag**2) >= model.OUTLIER * expected_m2:
            self._misses += 1
            if self._misses >= LOST_AFTER_FIXES and not self.is_confirmed:
                self.variance = LOST_OFFSET_SIGMA_S**2
            return
        change_s = -along_m.real * self.variance * speed_mps / expected_m2
        self.seconds += change_s
        self.variance = self.variance * variance_m2 / expected_m2 + (change_s / 4) ** 2  # paths are not straight
        self._misses = 0
        self.is_confirmed |= self.variance < CONFIRMED_SIGMA_S**2
