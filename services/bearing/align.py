"""Two receivers' tracks, or one, into bearings."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d

from skyseam.base.arrays import Array, known_median
from skyseam.base.devices import ROLES
from skyseam.base.errors import InputError
from skyseam.services.bearing import heading, model, paper
from skyseam.services.bearing.attitude import logged_attitude
from skyseam.services.bearing.clock import ClockOffset, find_offset
from skyseam.services.bearing.model import MAX_GAP_S
from skyseam.services.bearing.plane import cartesian_m
from skyseam.services.bearing.result import Alignment
from skyseam.services.bearing.rows import RECEIVERS, Bearings
from skyseam.services.bearing.screen import screen
from skyseam.services.bearing.smoother import Receiver, Smoother
from skyseam.services.bearing.spline import runs
from skyseam.services.bearing.vehicle import AIRCRAFT, AUTO, Signs, Vehicle
from skyseam.services.bearing.vehicle import STEP_S as SIGNS_STEP_S
from skyseam.services.bearing.wind import Wind, WindEstimate
from skyseam.services.bearing.wind_fit import learn_wind
from skyseam.services.store import Period
from skyseam.services.tracks import Track, within

ANY_VEHICLE = Vehicle()
WIDEST_ZONE_S = 15 * 3600
MAX_HOURS = 200  # of logged time; gaps do not count
ON_PATH_M = 100.0  # a fix this near still bears out the path, even if it was given no weight
IN_USE_S = 15.0  # a receiver is named in the rows that lie this near to a fix of its own


def align(
    outside: Track,
    inside: Track | None = None,
    method: str = "smoother",
    wind: Wind | None = None,
    vehicle: Vehicle = ANY_VEHICLE,
) -> Alignment:
    """`method` is "smoother" or "paper"."""
    given = [track for track in (outside, inside) if track]
    if not given:
        raise InputError("there is no fix to align")
    if not outside:
        return _as_inside(align(given[0], None, method, wind, vehicle))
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
        tracks[1] = tracks[1][~within(tracks[1].utc_s, tracks[0].utc_s, MAX_GAP_S)]
    smoother = Smoother.fitted([track for track in tracks if len(track)], clock)
    receivers = dict(zip(ROLES, smoother.receivers(), strict=False))
    used = [receiver.track[receiver.accepted | (receiver.residuals_m < ON_PATH_M)] for receiver in receivers.values()]
    utc_s = _whole_seconds(np.sort(np.concatenate([track.utc_s for track in used])))
    if not len(utc_s):
        raise InputError("no path fits these fixes. Check the columns and the units of time and position")
    motion, logged = smoother.motion(utc_s), _logged_columns(utc_s, used, smoother.clock)
    logs = [outside, *(replace(track, utc_s=smoother.clock.outside_time(track.utc_s)) for track in given[1:])]
    attitude, moving = logged_attitude(utc_s, logs), _under_way(motion)
    if vehicle.kind == AUTO and not vehicle.flying_mps:
        vehicle = replace(vehicle, kind=next((track.vehicle for track in given if track.vehicle), AUTO))
    vehicle = vehicle.settled(_signs(utc_s, motion, moving, logged["alt_m"], outside), has_wind=bool(wind))
    if vehicle.kind == AIRCRAFT and (wind is None or wind.is_forecast):
        estimate = learn_wind(utc_s, motion, logged["alt_m"], attitude["heading_deg"], vehicle.flying_mps or 0, wind)
    else:
        estimate = WindEstimate.before_any_turn(wind, motion.north)
    columns = heading.columns(motion, moving, attitude["heading_deg"], attitude["heading_sigma_deg"], estimate, vehicle)
    bearings = Bearings.of(attitude | columns | logged)
    return Alignment(bearings, smoother.clock, receivers, screened, method, vehicle.kind, logs)


def align_between(period: Period, outside: Track, inside: Track | None, *settings: Any) -> Alignment:
    """`align` for a part of long logs. The inside clock may be a time zone off, so its part is cut wider."""

    def in_period(utc_s: Array, margin_s: float = 0) -> Array:
        return (utc_s >= period.start_utc_s - margin_s) & (utc_s <= period.end_utc_s + margin_s)

    outside, inside = outside[in_period(outside.utc_s)], inside and inside[in_period(inside.utc_s, WIDEST_ZONE_S)]
    if outside or inside:
        found = align(outside, inside, *settings)
        if rows := found.bearings[in_period(found.bearings.utc_s)]:
            return replace(found, bearings=rows)
    raise InputError("no fix lies between --start and --end")


def _as_inside(alone: Alignment) -> Alignment:
    names = np.where(alone.bearings.receivers == "", "", "inside").astype(object)
    receivers, screened = {"inside": alone.receivers["outside"]}, {"inside": alone.screened["outside"]}
    return replace(alone, bearings=replace(alone.bearings, receivers=names), receivers=receivers, screened=screened)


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


def _logged_columns(utc_s: Array, tracks: list[Track], clock: ClockOffset) -> dict[str, Array]:
    """The columns that come from the logs with no fit. The outside receiver's altitude is preferred."""
    alt_m, in_use = np.full(len(utc_s), np.nan), np.zeros(len(utc_s), int)
    for role, track in reversed(list(enumerate(tracks))):
        in_use += within(utc_s, track.utc_s, IN_USE_S if len(tracks) > 1 else MAX_GAP_S) << role
        if (known := np.isfinite(track.alt_m)).any():
            near = within(utc_s, track.utc_s[known], MAX_GAP_S / 2)
            alt_m[near] = np.interp(utc_s[near], track.utc_s[known], track.alt_m[known])
    names = np.array(RECEIVERS, object)[in_use]
    return {"utc_s": utc_s, "alt_m": alt_m, "offset_s": clock.at_outside_time(utc_s), "receivers": names}


def _under_way(motion: heading.Motion) -> Array:
    """Headway is counted backwards too, so that a slow start has its course from the first step."""
    speeds_mps = motion.clear_speed_mps
    headway_m = np.zeros(len(speeds_mps))
    rows = np.flatnonzero(maximum_filter1d(speeds_mps <= model.UNDER_WAY_MPS, 21))  # ten fast rows fill the account
    for order in (rows, rows[::-1]):
        counted_m = list(accumulate(speeds_mps[order].tolist(), model.headway_m, initial=0.0))[1:]
        headway_m[order] = np.maximum(headway_m[order], counted_m)
    return np.asarray(model.is_under_way(speeds_mps, headway_m))


def _signs(utc_s: Array, motion: heading.Motion, moving: Array, alt_m: Array, track: Track) -> Signs:
    signs, rows = Signs(), utc_s % SIGNS_STEP_S == 0
    lat, lon, alt_m, velocity = (each[rows] for each in (motion.lat, motion.lon, alt_m, motion.velocity * moving))
    signs.see(utc_s[rows], lat, lon, alt_m, velocity, known_median(np.diff(track.utc_s)))
    return signs
