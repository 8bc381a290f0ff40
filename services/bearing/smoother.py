"""The path that best explains both receivers, fitted together with their clocks, noise and lags."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy.ndimage import gaussian_filter1d

from skyseam.base.arrays import Array
from skyseam.services.bearing import model
from skyseam.services.bearing.banded import Factored, add_rows
from skyseam.services.bearing.clock import ClockOffset
from skyseam.services.bearing.evidence import Evidence, scatter
from skyseam.services.bearing.heading import Motion
from skyseam.services.bearing.plane import Plane, cartesian_m, geodetic_deg
from skyseam.services.bearing.spline import KNOT_S, Knots, Samples, basis
from skyseam.services.tracks import Track

ROUNDS = 6
STEADY_ROUNDS = 2  # outliers go before the agility may rise to follow them
RESTART_S = 0.3  # a larger change of offset is too large to treat as linear
DAMPING = 1e-7  # holds a piece that has too few fixes near where it was

# Unknowns beside the path, with their sigmas before any data: the inside clock's offset (s) and drift, the inside
# position's bias to the north and east (m), and the lag (s) of each receiver's speed and course.
OFFSET, DRIFT, BIAS_NORTH, BIAS_EAST, FIRST_LAG = range(5)
PRIOR_SIGMAS = np.array([2.0, 3e-4, 3.0, 3.0, 1.0, 1.0])
_Effect: TypeAlias = tuple[Evidence, list[int], Array]
_MIDWAY = [basis(np.array([0.5]), derivative).T for derivative in (1, 2, 3)]


@dataclass(frozen=True)
class Receiver:
    """Its fixes on the outside clock, and how they fit."""

    track: Track
    residuals_m: Array
    accepted: Array
    noise_m: float
    velocity_noise_mps: float = np.nan
    velocity_lag_s: float = np.nan


class Smoother:
    """`tracks` are the outside one and perhaps the inside one, each on its own clock."""

    def __init__(self, tracks: list[Track], clock: ClockOffset) -> None:
        self.clock = clock
        self._tracks = [tracks[0], *(replace(track, utc_s=clock.outside_time(track.utc_s)) for track in tracks[1:])]
        self._lay_out()
        self._time_keeper = 0
        self._extras = np.zeros(len(PRIOR_SIGMAS))
        self._velocity = self._acceleration = np.zeros(self._knots.size - 3, complex)
        self._turn_rate = np.zeros(self._knots.size - 3)
        self._agility = np.full(self._knots.size - 3, model.START_AGILITY)

    @classmethod
    def fitted(cls, tracks: list[Track], clock: ClockOffset) -> "Smoother":
        for _ in range(3):
            smoother = cls(tracks, clock)
            clock = smoother._fit()
            if not clock.known or abs(clock.offset_s - smoother.clock.offset_s) < RESTART_S:
                break
        smoother.clock = clock
        return smoother

    def motion(self, utc_s: Array) -> Motion:
        """At times among the fixes, or out to the nearest whole second."""
        plane, velocities = self._planes[self._knots.piece_at(utc_s)], Samples(self._knots, utc_s, 1)
        position, acceleration = (Samples(self._knots, utc_s, order).values(self._path) for order in (0, 2))
        variances = velocities.variances(self._covariance).clip(0)
        velocity = velocities.values(self._path)
        if self._time_keeper:
            late_s = self._extras[OFFSET] + self._extras[DRIFT] * self._since_middle_s(utc_s)
            position, velocity = position + velocity * late_s, velocity + acceleration * late_s
        return Motion.on(plane, position, velocity, acceleration, variances)

    def receivers(self) -> list[Receiver]:
        found = []
        for role, (track, positions) in enumerate(zip(self._tracks, self._positions, strict=True)):
            receiver = Receiver(track, abs(positions.residuals), positions.accepted, positions.variance**0.5)
            if velocities := self._velocities.get(role):
                lag_s = self._extras[FIRST_LAG + role] - (role - self._time_keeper) * self._extras[OFFSET]
                receiver = replace(receiver, velocity_noise_mps=velocities.variance**0.5, velocity_lag_s=lag_s)
            found.append(receiver)
        return found

    def _lay_out(self) -> None:
        """Each piece between gaps gets a map about its own middle."""
        utc_s, lat, lon = np.concatenate([[track.utc_s, track.lat, track.lon] for track in self._tracks], axis=1)
        order = np.argsort(utc_s, kind="stable")
        self._knots = knots = Knots(utc_s[order])
        middles_m = np.add.reduceat(cartesian_m(lat[order], lon[order]), knots.first_fixes)
        self._planes = Plane.about(*geodetic_deg(middles_m))
        self._positions: list[Evidence] = []
        self._velocities: dict[int, Evidence] = {}
        for role, track in enumerate(self._tracks):
            position, north = self._planes[knots.piece_at(track.utc_s)].project(track.lat, track.lon)
            # Multipath is smooth, so a receiver, the inside one above all, is worse than its scatter shows.
            expected_m = max(scatter(track.utc_s, position), 1.0) * (3 if role else 1)
            noise = min(expected_m, model.POSITION_SIGMA_M[role]), model.LEAST_POSITION_SIGMA_M
            self._positions.append(Evidence(knots, track.utc_s, position, 0, *noise))
            velocity = model.reported_velocity(track.speed_mps, track.course_deg) * north
            if (given := np.isfinite(velocity)).any():
                noise = model.VELOCITY_SIGMA_MPS, model.LEAST_VELOCITY_SIGMA_MPS
                self._velocities[role] = Evidence(knots, track.utc_s[given], velocity[given], 1, *noise)
                self._positions[role].least_redundancy = model.WANDER_FIXES ** given.mean()
        positions = np.concatenate([evidence.values for evidence in self._positions])
        self._path = np.interp(knots.utc_s, utc_s[order], positions[order])

    def _fit(self) -> ClockOffset:
        for done in range(ROUNDS):
            self._solve()
            if done < ROUNDS - 1:
                for evidence in (*self._positions, *self._velocities.values()):
                    evidence.judge(self._covariance)
                self._follow_manoeuvres(steady=done < STEADY_ROUNDS)
        return self._refined_clock() if self.clock.known else self.clock

    def _since_middle_s(self, utc_s: Array) -> Array:
        return utc_s + self.clock.offset_s - self.clock.at_utc_s

    def _effects(self) -> list[_Effect]:
        """For each kind of evidence: which extra unknowns move it, and by how much for each unit of them.

        The path keeps the time of the weightier receiver, and the other slides along it. Sliding the one that shapes
        the path would roughen the path, and so pull the change of offset towards nothing.
        """
        effects: list[_Effect] = []
        if self.clock.known:
            self._time_keeper = int(np.argmax([each.weights.sum() for each in self._positions]))
        for role, each in enumerate(self._positions):
            columns = {}
            if self.clock.known and role != self._time_keeper:
                segments = each.samples.segments
                since_middle_s = each.utc_s - self._knots.utc_s[segments + 1] - KNOT_S / 2
                shift = (self._velocity[segments] + self._acceleration[segments] * since_middle_s) * (-1 if role else 1)
                columns = {OFFSET: shift, DRIFT: shift * self._since_middle_s(each.utc_s)}
            if self.clock.known and role == 1:
                columns |= {BIAS_NORTH: np.ones(len(each.utc_s)), BIAS_EAST: np.full(len(each.utc_s), 1j)}
            effects.append(
                (each, list(columns), np.array(list(columns.values()), complex).reshape(-1, len(each.utc_s)).T)
            )
        for role, each in self._velocities.items():
            effects.append((each, [FIRST_LAG + role], -self._acceleration[each.samples.segments, None]))
        return effects

    def _solve(self) -> None:
        """The extra unknowns border the band, and are eliminated through its Schur complement."""
        band = np.zeros((4, self._knots.size), complex)
        band[0] = DAMPING
        add_rows(band, self._jerk_rows(), KNOT_S * self._knots.real_segments / self._agility)
        sums = np.zeros((self._knots.size, len(PRIOR_SIGMAS) + 1), complex, order="F")
        sums[:, -1] = DAMPING * self._path
        corner, corner_sums = np.diag(PRIOR_SIGMAS**-2), np.zeros(len(PRIOR_SIGMAS))
        effects = self._effects()
        for evidence, unknowns, columns in effects:
            weights = evidence.weights
            band += evidence.samples.normal_band(weights)
            weighted = columns * weights[:, None]
            sums[:, -1] += evidence.samples.gathered(evidence.values * weights)
            if unknowns:
                sums[:, unknowns] += evidence.samples.gathered(weighted)
                corner[np.ix_(unknowns, unknowns)] += (weighted.conj().T @ columns).real
                corner_sums[unknowns] += (evidence.values.conj() @ weighted).real
        factored = Factored(band)
        solved = factored.solve(sums)
        explained = (sums[:, :-1].conj().T @ solved).real
        self._extras_covariance = np.linalg.inv(corner - explained[:, :-1])
        self._extras = self._extras_covariance @ (corner_sums - explained[:, -1])
        self._path = solved[:, -1] - solved[:, :-1] @ self._extras
        self._covariance = factored.covariance()
        for evidence, unknowns, columns in effects:
            evidence.residuals = (
                evidence.values - evidence.samples.values(self._path) - columns @ self._extras[unknowns]
            )

    def _jerk_rows(self) -> Array:
        velocity, acceleration, jerk = _MIDWAY
        return np.asarray(jerk - 2j * self._turn_rate * acceleration - self._turn_rate**2 * velocity)

    def _follow_manoeuvres(self, steady: bool) -> None:
        fours = np.array([self._path[first : self._knots.size - 3 + first] for first in range(4)])
        fours *= self._knots.real_segments
        self._velocity, self._acceleration = (factors[:, 0] @ fours for factors in _MIDWAY[:2])
        self._turn_rate = model.turn_rate(self._velocity, self._acceleration)
        if not steady:
            squares = np.abs([(self._jerk_rows() * fours).sum(0), self._acceleration]) ** 2
            self._agility = model.agility(*gaussian_filter1d(squares, model.MANOEUVRE_S / KNOT_S))

    def _refined_clock(self) -> ClockOffset:
        sigmas = np.sqrt(self._extras_covariance.diagonal())
        drift = self.clock.drift + self._extras[DRIFT]
        drift = drift if abs(drift) > 4 * sigmas[DRIFT] else 0.0
        return replace(
            self.clock, offset_s=self.clock.offset_s + self._extras[OFFSET], sigma_s=sigmas[OFFSET], drift=drift
        )
