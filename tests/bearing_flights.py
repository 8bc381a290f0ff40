"""Flights with known truth, placed on the earth by pyproj, and receivers that watch them."""

from dataclasses import dataclass

import numpy as np
from pyproj import Geod, Proj

from skyseam.base.arrays import wrap_deg
from skyseam.drivers.nmea import Fix
from skyseam.services.bearing.rows import COLUMNS, Bearings
from skyseam.services.tracks.track import Track

START_S = 1_798_761_000.0  # ten minutes before a new year, so that every flight crosses midnight
GEOD = Geod(ellps="WGS84")
STEP_S = 0.05
SURVEY = [(100, 0), (60, 3), (100, 0), (60, -3), (80, 0), (30, 3), (100, 0), (90, -2), (120, 0), (45, 4), (115, 0)]


class Flight:
    """`plan` is seconds and degrees a second. The default passes through north in a wind of 12 m/s from the west.

    `alt_m` is a function of the seconds flown, and `wind` may be a function of that.
    """

    def __init__(self, plan=SURVEY, airspeed_mps=50.0, wind=12j, lat=47.0, lon=-63.0, heading_deg=340.0, alt_m=None):
        rates = np.concatenate([np.full(round(seconds / STEP_S), float(rate)) for seconds, rate in plan])
        rates = np.convolve(np.pad(rates, (30, 29), "edge"), np.ones(60) / 60, "valid")  # three seconds to roll
        self._times_s = START_S + STEP_S * np.arange(len(rates))
        self._air = airspeed_mps * np.exp(1j * np.radians(heading_deg + np.cumsum(rates) * STEP_S))
        self._sideways_g = airspeed_mps * np.radians(rates) / 9.81
        self._alt_m = alt_m(self._times_s - START_S) if alt_m else np.full(len(rates), np.nan)
        self._ground = self._air + (wind(self._alt_m) if callable(wind) else wind)
        self._path = (np.cumsum(self._ground) - self._ground / 2) * STEP_S
        self._map = Proj(proj="stere", lat_0=lat, lon_0=lon, ellps="WGS84")
        self.end_s = self._times_s[-1]
        self.times_s = np.arange(START_S + 15, self.end_s - 15)

    def place(self, utc_s, error_m=0):
        point = np.interp(utc_s, self._times_s, self._path) + error_m
        return self._map(point.imag, point.real, inverse=True)[::-1]

    def speed_and_course(self, utc_s):
        half_step = np.interp(utc_s, self._times_s, self._ground) * 0.01
        course_deg, _, length_m = GEOD.inv(*self.place(utc_s)[::-1], *self.place(utc_s, half_step)[::-1])
        return length_m / 0.01, course_deg % 360

    def course_deg(self, utc_s):
        return self.speed_and_course(utc_s)[1]

    def heading_deg(self, utc_s):
        air, ground = (np.interp(utc_s, self._times_s, each) for each in (self._air, self._ground))
        into_turn_deg = np.interp(utc_s, self._times_s, self._sideways_g) * 2.5  # the angle of attack, banked
        return (self.course_deg(utc_s) + np.angle(air / ground, deg=True) + into_turn_deg) % 360

    def track(self, step_s=1.0, noise_m=1.0, offset_s=0.0, drift=0.0, jumps=0.0, doppler=False, lag_s=0.0, seed=0):
        rng = np.random.default_rng(seed)
        utc_s = np.arange(START_S, self.end_s, step_s)
        sigmas_m = np.where(rng.random(len(utc_s)) < jumps, 200, noise_m)
        lat, lon = self.place(utc_s, sigmas_m * (rng.normal(size=(len(utc_s), 2)) @ [1, 1j]))
        motion = {"alt_m": np.interp(utc_s, self._times_s, self._alt_m)}
        if doppler:
            speed_mps, course_deg = self.speed_and_course(utc_s - lag_s)
            velocity = speed_mps * np.exp(1j * np.radians(course_deg)) + rng.normal(0, 0.1, (len(utc_s), 2)) @ [1, 1j]
            motion |= {"speed_mps": abs(velocity), "course_deg": np.angle(velocity, deg=True) % 360}
        return Track.of(utc_s + offset_s + drift * (utc_s - utc_s.mean()), lat, lon, **motion)


def parked(seconds=600):
    return Flight([(seconds, 0)], airspeed_mps=1e-6, wind=0)


def rms_deg(found_deg, true_deg):
    """NaN if any answer is missing."""
    return np.sqrt(np.mean(wrap_deg(found_deg - true_deg) ** 2))


@dataclass(frozen=True)
class Arrival:
    at_s: float
    role: str
    fix: Fix


def arrivals(track, role="outside", offset_s=0.0, latency_s=0.1):
    """On a monotonic clock that starts with the flight."""
    columns = (track.utc_s, track.lat, track.lon, track.alt_m, track.speed_mps, track.course_deg, track.heading_deg)
    fixes = (Fix(*(None if np.isnan(value) else value for value in row)) for row in np.transpose(columns).tolist())
    return [Arrival(fix.utc_s - offset_s - START_S + latency_s, role, fix) for fix in fixes]


def as_bearings(rows):
    listed = list(rows)
    return Bearings.of({name: [getattr(row, name, None) for row in listed] for name in COLUMNS})
