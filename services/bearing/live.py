"""Bearings as the fixes arrive. No row depends on a fix that is later than the row."""

import cmath
import math
from typing import Any

from skyseam.base.devices import ROLES
from skyseam.base.messages import Bearing
from skyseam.drivers.nmea import Fix
from skyseam.services.bearing import heading, model
from skyseam.services.bearing.kalman import POSITION, VELOCITY, MotionFilter
from skyseam.services.bearing.live_wind import LiveWind
from skyseam.services.bearing.plane import Plane
from skyseam.services.bearing.receiver_state import LOST_OFFSET_SIGMA_S, LiveOffset, ReceiverState
from skyseam.services.bearing.vehicle import AIRCRAFT, GROUND, LiveSigns, Vehicle
from skyseam.services.bearing.wind import NEW_FLIGHT_S, Wind, WindEstimate
from skyseam.services.tracks import HEADING_SIGMA_DEG

MAP_RADIUS_M = 50_000.0
SAME_TIME_S = 0.011
LATEST_S = 5.0  # a fix that is further behind the other receiver's is of no use
GRACE_S = 0.5  # how long `tick` waits for a row's own fix
OFFSET_MATTERS_MPS = 5.0  # slower than this, positions say little of the offset, and a wrong one does little harm
HEAD_START_S = 2.5  # how long the inside receiver waits at first for the outside one, whose clock the rows are on
IN_FLIGHT = Vehicle(presumed=AIRCRAFT)


class LiveBearing:
    """Rows fall on multiples of `interval_s` on the outside clock, or on the inside one until the outside is heard."""

    def __init__(self, wind: Wind | None = None, interval_s: float = 1.0, vehicle: Vehicle = IN_FLIGHT) -> None:
        self.separation_m: float | None = None  # of the inside receiver from the path, lately
        self._given_wind, self._interval_s, self._vehicle = wind, interval_s, vehicle
        self._signs, self._headway_m = LiveSigns(), 0.0
        self._outside, self._inside = self._receivers = tuple(map(ReceiverState, model.POSITION_SIGMA_M))
        self._forecast = wind if wind and wind.is_forecast else None
        self._wind = LiveWind(self._forecast)
        self._filter: MotionFilter | None = None
        self._plane = Plane.about(0.0, 0.0)
        self._offset: LiveOffset | None = None
        self._outside_heard = False
        self._first_inside_s: float | None = None
        self._ahead_s: float | None = None  # the rows' clock minus the monotonic clock
        self._next_row = 0

    @property
    def offset_s(self) -> float | None:
        return self._offset.seconds if self._offset and self._outside_heard else None

    def feed(self, role: str, fix: Fix, arrived_s: float) -> list[Bearing]:
        """`arrived_s` is on the monotonic clock."""
        receiver = self._receivers[ROLES.index(role)]
        if receiver.repeats_a_time(fix):
            return []
        stepped, frozen = receiver.arrive(fix, arrived_s, self._speed_mps(arrived_s))
        utc_s = self._outside_time(fix, arrived_s, stepped) if receiver is self._outside else None
        if utc_s is None and (utc_s := self._inside_time(fix, arrived_s, stepped)) is None:
            return []
        rows = self._rows_until(utc_s - SAME_TIME_S)
        if not frozen and receiver.adds_news(fix, min(model.FINEST_S, self._interval_s)):
            self._take(receiver, fix, utc_s, arrived_s)
        return rows + self._rows_until(utc_s + SAME_TIME_S)

    def tick(self, now_s: float) -> list[Bearing]:
        """The rows that are due, for receivers that are slower than the rows. Otherwise the next fix brings them."""
        return [] if self._ahead_s is None else self._rows_until(now_s + self._ahead_s - GRACE_S)

    def _good_until_utc_s(self) -> float:
        return max(receiver.good_until_utc_s for receiver in self._receivers)

    def _speed_mps(self, now_s: float) -> float:
        """NaN while the receivers are overdue."""
        if self._filter is None or self._ahead_s is None or now_s + self._ahead_s > self._good_until_utc_s():
            return math.nan
        return float(abs(self._filter.state[VELOCITY]) - 3 * self._filter.velocity_sigma_mps)

    def _outside_time(self, fix: Fix, arrived_s: float, stepped: bool) -> float:
        if stepped:
            self._outside_heard = True
            self._change_clock()
        self._ahead_s = fix.utc_s - arrived_s
        return fix.utc_s

    def _inside_time(self, fix: Fix, arrived_s: float, stepped: bool) -> float | None:
        if not self._outside_heard:
            if self._first_inside_s is None:
                self._first_inside_s = arrived_s
            if arrived_s - self._first_inside_s < HEAD_START_S:
                return None
            if stepped:
                self._change_clock()
            self._ahead_s = fix.utc_s - arrived_s
            return fix.utc_s
        assert self._ahead_s is not None
        is_beside_outside = arrived_s + self._ahead_s <= self._outside.good_until_utc_s
        guess_s = self._inside.lead_s - (self._outside.lead_s if is_beside_outside else self._ahead_s)
        if stepped or self._offset is None:
            self._offset = LiveOffset(guess_s)
            if is_beside_outside:  # it may be the first of a backlog
                return None
        elif is_beside_outside and not self._offset.is_confirmed:
            self._offset.follow_arrivals(guess_s)
            if self._inside.is_backlog:
                return None
        utc_s = fix.utc_s - self._offset.seconds
        if utc_s > self._outside.good_until_utc_s:
            self._ahead_s = utc_s - arrived_s
        return utc_s

    def _change_clock(self) -> None:
        self._filter = self._offset = None
        for receiver in self._receivers:
            receiver.believed_utc_s, receiver.heading = -math.inf, None

    def _restart(self, fix: Fix, utc_s: float) -> MotionFilter:
        if self._next_row * self._interval_s > utc_s + LATEST_S:  # the clock has gone back
            self._change_clock()
            self._next_row = 0
        if abs(utc_s - self._wind.utc_s) > NEW_FLIGHT_S:
            self._wind, self._signs = LiveWind(self._forecast), LiveSigns()
        self._move_map(fix.lat, fix.lon)
        self._filter = MotionFilter(utc_s)
        return self._filter

    def _move_map(self, lat: float, lon: float) -> complex:
        """Returns how directions on the new map differ from those on the old."""
        old, self._plane = self._plane, Plane.about(lat, lon)
        turn = self._plane.project(lat, lon)[1] / old.project(lat, lon)[1]
        turn = complex(turn / abs(turn))
        if math.isfinite(self._wind.utc_s):  # until then it holds true directions, as the new map does
            self._wind.turn_map(turn)
        for receiver in self._receivers:
            receiver.forget_map()
        return turn

    def _take(self, receiver: ReceiverState, fix: Fix, utc_s: float, arrived_s: float) -> None:
        motion = self._filter
        if motion is None or utc_s - motion.corrected_utc_s > model.MAX_GAP_S:
            motion = self._restart(fix, utc_s)
        if receiver is self._inside and self._only_teaches_offset(motion, fix, utc_s, arrived_s):
            return
        is_late = utc_s < motion.utc_s - LATEST_S
        if is_late and receiver is self._inside and self._offset and self._offset.is_confirmed:
            return
        if is_late or not self._correct(motion, receiver, fix, utc_s):
            if not receiver.doubt(arrived_s):
                return
            if receiver is self._inside and utc_s <= self._outside.good_until_utc_s and self._ahead_s is not None:
                self._offset = LiveOffset(fix.utc_s - arrived_s - self._ahead_s, LOST_OFFSET_SIGMA_S**2)
                return
            self._correct(self._restart(fix, utc_s), receiver, fix, utc_s)
        if utc_s > self._good_until_utc_s():
            self._next_row = max(self._next_row, math.ceil((utc_s - SAME_TIME_S) / self._interval_s))
        receiver.believe(utc_s)
        receiver.alt_m = fix.alt_m if fix.alt_m is not None else receiver.alt_m
        if fix.heading_deg is not None:
            receiver.heading = utc_s, fix.heading_deg

    def _only_teaches_offset(self, motion: MotionFilter, fix: Fix, utc_s: float, arrived_s: float) -> bool:
        """On the move, inside fixes only teach the offset until it is confirmed. With a wrong one they would lead."""
        if not self._offset or self._offset.is_confirmed or self._ahead_s is None:
            return False
        if (
            arrived_s + self._ahead_s > self._outside.good_until_utc_s
            or not self._speed_mps(arrived_s) > OFFSET_MATTERS_MPS
        ):
            return False
        self._compare_receivers(motion, self._offset, utc_s, complex(self._plane.project(fix.lat, fix.lon)[0]))
        return True

    def _correct(self, motion: MotionFilter, receiver: ReceiverState, fix: Fix, utc_s: float) -> bool:
        """Returns whether the position was believed. The velocity is judged apart from it."""
        motion.advance(utc_s)
        if abs(motion.state[POSITION]) > MAP_RADIUS_M:
            motion.recentre(self._move_map(*self._plane.locate(motion.state[POSITION])))
        position, north = map(complex, self._plane.project(fix.lat, fix.lon))
        _, velocity, acceleration = motion.state.tolist()
        time_variance = 0.0
        if receiver is self._inside and self._offset and utc_s <= self._outside.good_until_utc_s:
            time_variance = self._offset.variance
            self._compare_receivers(motion, self._offset, utc_s, position)
        variance = receiver.position.variance + time_variance * abs(velocity) ** 2
        sound, misfit = motion.correct(utc_s, POSITION, position, variance, receiver.position.jump_share)
        receiver.position.learn(sound, misfit)
        believed = sound > 0.5
        if fix.speed_mps is not None and (fix.course_deg is not None or fix.speed_mps < model.STANDING_MPS):
            reported = 0j if fix.course_deg is None else cmath.rect(fix.speed_mps, math.radians(fix.course_deg)) * north
            variance = receiver.velocity.variance + (time_variance + receiver.lag_variance) * abs(acceleration) ** 2
            sound, misfit = motion.correct(
                utc_s - receiver.lag_s, VELOCITY, reported, variance, receiver.velocity.jump_share
            )
            receiver.velocity.learn(sound, misfit)
            if believed and sound > 0.5:
                receiver.learn_lag(fix.utc_s, position, reported, acceleration)
        return believed

    def _compare_receivers(self, motion: MotionFilter, offset: LiveOffset, utc_s: float, position: complex) -> None:
        state, covariance = motion.at(utc_s)
        miss_m, velocity = position - complex(state[POSITION]), complex(state[VELOCITY])
        before_m = abs(miss_m) if self.separation_m is None else self.separation_m
        self.separation_m = before_m + (min(abs(miss_m), 2 * before_m + 10) - before_m) / 10
        if abs(velocity) > model.STANDING_MPS + 5 * math.sqrt(covariance[VELOCITY, VELOCITY].real):
            variance_m2 = self._inside.position.variance + covariance[POSITION, POSITION].real
            offset.learn(utc_s, miss_m, velocity, float(variance_m2))

    def _rows_until(self, utc_s: float) -> list[Bearing]:
        rows = []
        while self._filter and (row_s := self._next_row * self._interval_s) <= min(utc_s, self._good_until_utc_s()):
            rows.append(self._row(self._filter, row_s))
            self._next_row += 1
        return rows

    def _row(self, motion_filter: MotionFilter, utc_s: float) -> Bearing:
        (position, velocity, acceleration), covariance = motion_filter.at(utc_s)
        if not model.is_moving(abs(motion_filter.state[VELOCITY]), motion_filter.velocity_sigma_mps):
            position, velocity, acceleration = motion_filter.state  # noise is not carried forward
        motion = heading.Motion.on(self._plane, position, velocity, acceleration, covariance[VELOCITY, VELOCITY].real)
        in_use = [receiver for receiver in self._receivers if utc_s <= receiver.good_until_utc_s]
        alt_m = next((receiver.alt_m for receiver in in_use if receiver.alt_m is not None), None)
        columns = self._columns(utc_s, motion, alt_m)
        source = columns.pop("heading_source")
        numbers = {name: None if math.isnan(value) else float(value) for name, value in columns.items()}
        return Bearing(
            utc_s=utc_s,
            alt_m=alt_m,
            heading_source=source,
            offset_s=self.offset_s,
            receivers="+".join(role for role, each in zip(ROLES, self._receivers, strict=True) if each in in_use),
            **numbers,  # type: ignore[arg-type]
        )

    def _columns(self, utc_s: float, motion: heading.Motion, alt_m: float | None) -> dict[str, Any]:
        speed_mps = float(motion.clear_speed_mps)
        self._headway_m = model.headway_m(self._headway_m, speed_mps, self._interval_s)
        moving = model.is_under_way(speed_mps, self._headway_m)
        if self._vehicle.kind != GROUND and not self._signs.is_conclusive:
            self._signs.add(utc_s, motion.lat, motion.lon, alt_m, motion.velocity * moving)
        vehicle = self._vehicle.settled(self._signs, has_wind=bool(self._given_wind))
        measured_deg = self._measured_heading(utc_s, motion)
        learns = vehicle.kind != GROUND and self._given_wind is self._forecast
        if learns and speed_mps > max(vehicle.flying_mps or 0, 10 * motion.velocity_sigma_mps):
            self._wind.learn(
                utc_s, motion.velocity, motion.velocity_sigma_mps, complex(motion.nose(measured_deg)), alt_m
            )
        wind = self._wind.estimate if learns else WindEstimate.before_any_turn(self._given_wind, motion.north)
        return heading.columns(motion, moving, measured_deg, HEADING_SIGMA_DEG, wind, vehicle)

    def _measured_heading(self, utc_s: float, motion: heading.Motion) -> float:
        for measured_s, heading_deg in (receiver.heading for receiver in self._receivers if receiver.heading):
            if abs(utc_s - measured_s) <= heading.MEASURED_FOR_S:
                turn_rad = model.turn_rate(motion.velocity, motion.acceleration) * (utc_s - measured_s)
                return (heading_deg + math.degrees(turn_rad)) % 360
        return math.nan
