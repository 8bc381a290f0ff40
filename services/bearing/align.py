"""Two receivers' tracks, or one, into bearings."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.drivers.errors import InputError
from skyseam.drivers.nmea.dates import ROLLOVER_S
from skyseam.services.bearing import heading, paper
from skyseam.services.bearing.clock import ClockOffset, find_offset
from skyseam.services.bearing.legs import Gap, Leg, find_gaps, find_legs
from skyseam.services.bearing.model import MAX_GAP_S
from skyseam.services.bearing.plane import azimuth_of, cartesian_m, towards
from skyseam.services.bearing.rows import RECEIVERS, ROLES, Bearings
from skyseam.services.bearing.screen import screen
from skyseam.services.bearing.smoother import Receiver, Smoother
from skyseam.services.bearing.spline import runs
from skyseam.services.bearing.wind import STEP_S, UNKNOWN_WIND_MPS, Wind, WindEstimate, fit_wind
from skyseam.services.files.text import iso_time
from skyseam.services.tracks.track import Track

MAX_HOURS = 200  # of logged time; gaps do not count
IN_USE_S = 15.0  # a receiver is named in the rows that lie this near to a fix of its own


@dataclass(frozen=True)
class Alignment:
    bearings: Bearings
    clock: ClockOffset
    receivers: dict[str, Receiver]  # by role
    screened: dict[str, dict[str, int]]  # by role: how many fixes came, and were dropped before the fit
    method: str

    @property
    def gaps(self) -> list[Gap]:
        return find_gaps(self.bearings)

    @property
    def legs(self) -> list[Leg]:
        return find_legs(self.bearings)

    def summary(self) -> dict[str, Any]:
        rows = self.bearings
        wind = rows.wind_mps * towards(rows.wind_from_deg)
        mean_wind = np.nanmean(wind) if np.isfinite(wind).any() else np.nan
        sources = rows.heading_source[rows.heading_source != ""].astype(str)
        return {
            "method": self.method,
            "start": iso_time(rows.utc_s[0]),
            "end": iso_time(rows.utc_s[-1]),
            "offset_s": self.clock.offset_s,
            "offset_sigma_s": self.clock.sigma_s,
            "drift_s_per_hour": 3600 * self.clock.drift if np.isfinite(self.clock.sigma_s) else np.nan,
            "median_course_sigma_deg": _median(rows.course_sigma_deg),
            "median_heading_sigma_deg": _median(rows.heading_sigma_deg),
            "heading_sources": {
                str(name): int(count) for name, count in zip(*np.unique(sources, return_counts=True), strict=True)
            },
            "wind_mps": float(abs(mean_wind)),
            "wind_from_deg": float(azimuth_of(mean_wind)),
            "receivers": [self._receiver_summary(role) for role in self.screened],
            "gaps": [_span(gap) for gap in self.gaps],
            "legs": [_span(leg) for leg in self.legs],
            "notes": self._notes(),
        }

    def _receiver_summary(self, role: str) -> dict[str, Any]:
        found: dict[str, Any] = {"role": role, **self.screened[role]}
        if receiver := self.receivers.get(role):
            found["jumps"] += int((~receiver.accepted).sum())
            found |= {name: getattr(receiver, name) for name in ("noise_m", "velocity_noise_mps", "velocity_lag_s")}
        return found

    def _notes(self) -> list[str]:
        clock, notes = self.clock, []
        if clock.doubt and len(self.screened) > 1:
            use = "Inside fixes are taken at their own times"
            use += ", and only where the outside has none" if self.method == "smoother" else ""
            notes.append(f"The clock offset is unknown: {clock.doubt}. {use}.")
        elif clock.known and (rollovers := round(clock.offset_s / ROLLOVER_S)):
            notes.append(f"The {ROLES[rollovers < 0]} receiver's date is {1024 * abs(rollovers)} weeks early.")
        elif clock.known and (hours := round(clock.offset_s / 900) / 4) and abs(clock.offset_s - 3600 * hours) < 120:
            rest_s = clock.offset_s - 3600 * hours
            notes.append(f"The clocks differ by {hours:+g} h and {rest_s:+.2f} s: one of them is on local time.")
        if clock.drift:
            notes.append(f"The inside clock drifts by {3600 * clock.drift:+.2f} s an hour; the offset is midway's.")
        if not np.isfinite(self.bearings.course_deg).any():
            notes.append(f"There is no course: the vehicle never moves, or fixes are over {MAX_GAP_S} s apart.")
        elif self.method == "smoother" and set(self.bearings.heading_source) <= {"", "course"}:
            notes.append("Heading is the course: there is no turn in flight to learn the wind from.")
        return notes


def align(
    outside: Track,
    inside: Track | None = None,
    method: str = "smoother",
    wind: Wind | None = None,
    flying_mps: float = heading.FLYING_MPS,
) -> Alignment:
    """`method` is "smoother" or "paper". Below `flying_mps` the wind is not taken to move the vehicle."""
    given = [outside] if inside is None or not len(inside) else [outside, inside]
    if not len(outside):
        raise InputError("the outside track has no fix")
    if (hours := max(map(_logged_hours, given))) > MAX_HOURS:
        raise InputError(
            f"{hours:.0f} hours of fixes are over the limit of {MAX_HOURS}. Choose a part with --start and --end"
        )
    if method == "paper":
        return _by_the_paper(given)
    tracks, screened = [], {}
    for role, track in zip(ROLES, given, strict=False):
        kept, frozen, jumps = screen(track)
        tracks.append(kept)
        screened[role] = {"fixes": len(track), "frozen": frozen, "jumps": jumps}
    clock = find_offset(*tracks) if len(tracks) > 1 else ClockOffset(doubt="there is one receiver")
    if len(tracks) > 1 and not clock.known:
        tracks[1] = tracks[1][~_within(tracks[1].utc_s, tracks[0].utc_s, MAX_GAP_S)]
    smoother = Smoother.fitted([track for track in tracks if len(track)], clock)
    receivers = dict(zip(ROLES, smoother.receivers(), strict=False))
    used = [receiver.track[receiver.accepted] for receiver in receivers.values()]
    utc_s = _whole_seconds(np.sort(np.concatenate([track.utc_s for track in used])))
    if not len(utc_s):
        raise InputError("no path fits these fixes. Check the columns and the units of time and position")
    motion, measured_deg = smoother.motion(utc_s), _measured_heading(utc_s, used)
    columns = heading.columns(
        motion, measured_deg, wind or _learn_wind(utc_s, motion, measured_deg, flying_mps), flying_mps
    )
    bearings = Bearings.of(columns | _logged_columns(utc_s, used, smoother.clock))
    return Alignment(bearings, smoother.clock, receivers, screened, method)


def _by_the_paper(given: list[Track]) -> Alignment:
    clock = paper.closest_pair_offset(*given) if len(given) > 1 else ClockOffset(doubt="there is one receiver")
    tracks = [given[0], *(replace(track, utc_s=clock.outside_time(track.utc_s)) for track in given[1:])]
    columns = paper.moving_average(tracks)
    bearings = Bearings.of(columns | _logged_columns(columns["utc_s"], tracks, clock))
    receivers, screened = {}, {}
    for role, track in zip(ROLES, tracks, strict=False):
        fitted = bearings.at(track.utc_s)
        residuals_m = np.linalg.norm(cartesian_m(track.lat, track.lon) - cartesian_m(fitted.lat, fitted.lon), axis=1)
        receivers[role] = Receiver(track, residuals_m, np.ones(len(track), bool), np.nan)
        screened[role] = {"fixes": len(track), "frozen": 0, "jumps": 0}
    return Alignment(bearings, clock, receivers, screened, "paper")


def _logged_hours(track: Track) -> float:
    steps_s = np.diff(track.utc_s)
    return float(steps_s[steps_s <= MAX_GAP_S].sum()) / 3600


def _whole_seconds(fixes_s: Array) -> Array:
    firsts, lasts = runs(fixes_s)
    spans_s = zip(np.floor(fixes_s[firsts]), np.ceil(fixes_s[lasts]), strict=True)
    return np.concatenate([[], *(np.arange(start, end + 1) for start, end in spans_s)])


def _within(utc_s: Array, fixes_s: Array, reach_s: float) -> Array:
    return np.searchsorted(fixes_s, utc_s + reach_s, side="right") > np.searchsorted(fixes_s, utc_s - reach_s)


def _logged_columns(utc_s: Array, tracks: list[Track], clock: ClockOffset) -> dict[str, Array]:
    """The columns that come from the logs with no fit. The outside receiver's altitude is preferred."""
    alt_m, in_use = np.full(len(utc_s), np.nan), np.zeros(len(utc_s), int)
    for role, track in reversed(list(enumerate(tracks))):
        in_use += _within(utc_s, track.utc_s, IN_USE_S if len(tracks) > 1 else MAX_GAP_S) << role
        if (known := np.isfinite(track.alt_m)).any():
            near = _within(utc_s, track.utc_s[known], MAX_GAP_S / 2)
            alt_m[near] = np.interp(utc_s[near], track.utc_s[known], track.alt_m[known])
    names = np.array(RECEIVERS, object)[in_use]
    return {"utc_s": utc_s, "alt_m": alt_m, "offset_s": clock.at_outside_time(utc_s), "receivers": names}


def _measured_heading(utc_s: Array, tracks: list[Track]) -> Array:
    heading_deg = np.full(len(utc_s), np.nan)
    for track in reversed(tracks):
        if (known := np.isfinite(track.heading_deg)).any():
            near = _within(utc_s, track.utc_s[known], heading.MEASURED_FOR_S)
            times_s, angles_deg = track.utc_s[known], np.unwrap(track.heading_deg[known], period=360)
            heading_deg[near] = np.interp(utc_s[near], times_s, angles_deg) % 360
    return heading_deg


def _learn_wind(utc_s: Array, motion: heading.Motion, measured_deg: Array, flying_mps: float) -> WindEstimate:
    rows = np.flatnonzero((abs(motion.velocity) > flying_mps) & (utc_s % STEP_S == 0))
    if len(rows) < 2:
        return WindEstimate(0j, (UNKNOWN_WIND_MPS**2, 0.0, UNKNOWN_WIND_MPS**2))
    fitted = fit_wind(utc_s[rows], motion.velocity[rows], motion.nose(measured_deg)[rows])
    vector, north, both, east = (
        np.interp(utc_s, utc_s[rows], values) for values in (fitted.vector, *fitted.covariance)
    )
    return WindEstimate(vector, (north, both, east))


def _median(values: Array) -> float:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else np.nan


def _span(span: Gap | Leg) -> dict[str, Any]:
    others = {name: value for name, value in asdict(span).items() if not name.endswith("utc_s")}
    return {
        "start": iso_time(span.start_utc_s, "seconds"),
        "seconds": round(span.end_utc_s - span.start_utc_s),
    } | others
