"""The result of aligning two receivers, and its summary."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from skyseam.base.arrays import Array, known_median, wrap_deg
from skyseam.base.devices import ROLES
from skyseam.base.text import iso_time
from skyseam.drivers.nmea.dates import ROLLOVER_S
from skyseam.services.bearing.attitude import logged_attitude
from skyseam.services.bearing.clock import ClockOffset
from skyseam.services.bearing.legs import Gap, Leg, find_gaps, find_legs
from skyseam.services.bearing.model import MAX_GAP_S, UNDER_WAY_MPS
from skyseam.services.bearing.plane import azimuth_of, towards
from skyseam.services.bearing.rows import MEASURED, Bearings
from skyseam.services.bearing.smoother import Receiver
from skyseam.services.bearing.vehicle import AIRCRAFT, MULTICOPTER, UNKNOWN
from skyseam.services.tracks import Track

ASKEW_DEG = 30.0  # more than a crosswind explains for most of a flight
_WITHOUT_HEADING = {
    AIRCRAFT: ["Heading is the course: there is no turn in flight to learn the wind from."],
    MULTICOPTER: ["There is no heading: a multicopter may point any way. Give its autopilot's log, which has one."],
    UNKNOWN: ["Heading is the course, with a wide sigma: the motion does not show if this flies. Say with --vehicle."],
}


@dataclass(frozen=True)
class Alignment:
    bearings: Bearings
    clock: ClockOffset
    receivers: dict[str, Receiver]  # by role
    screened: dict[str, dict[str, int]]  # by role: how many fixes came, and were dropped before the fit
    method: str
    vehicle: str = UNKNOWN
    logs: Sequence[Track] = ()  # with every fix, on the outside clock

    def at(self, utc_s: Array) -> Bearings:
        """`bearings.at`, with the logged attitude at its full rate: a multicopter turns round between two rows."""
        rows = self.bearings.at(utc_s)
        logged = logged_attitude(rows.utc_s, self.logs)
        is_logged = {name: np.isfinite(values + rows.lat) for name, values in logged.items()}
        columns: dict[str, Any] = {
            name: np.where(is_logged[name], logged[name], getattr(rows, name)) for name in logged
        }
        return replace(
            rows, heading_source=np.where(is_logged["heading_deg"], MEASURED, rows.heading_source), **columns
        )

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
            "vehicle": self.vehicle,
            "start": iso_time(rows.utc_s[0]),
            "end": iso_time(rows.utc_s[-1]),
            "offset_s": self.clock.offset_s,
            "offset_sigma_s": self.clock.sigma_s,
            "drift_s_per_hour": 3600 * self.clock.drift if np.isfinite(self.clock.sigma_s) else np.nan,
            "median_course_sigma_deg": known_median(rows.course_sigma_deg),
            "median_heading_sigma_deg": known_median(rows.heading_sigma_deg),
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
            notes += _WITHOUT_HEADING.get(self.vehicle, [])
        rows = self.bearings[(self.bearings.heading_source == MEASURED) & (self.bearings.speed_mps > UNDER_WAY_MPS)]
        askew_deg = known_median(abs(wrap_deg(rows.heading_deg - rows.course_deg)))
        if askew_deg > ASKEW_DEG and self.vehicle != MULTICOPTER:
            notes.append(
                f"The logged heading is usually {askew_deg:.0f} degrees from the course. Is its sensor turned?"
            )
        return notes


def _span(span: Gap | Leg) -> dict[str, Any]:
    others = {name: value for name, value in asdict(span).items() if not name.endswith("utc_s")}
    return {
        "start": iso_time(span.start_utc_s, "seconds"),
        "seconds": round(span.end_utc_s - span.start_utc_s),
    } | others
