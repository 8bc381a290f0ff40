"""A unit's state in plain lines, for `status` and the console."""

import textwrap
from collections.abc import Iterator

from skyseam.base.devices import BANDS, ROLES, BoardHealth
from skyseam.base.messages import Event
from skyseam.base.text import iso_time
from skyseam.device.state import Live, ReceiverState, RouteState
from skyseam.device.status import Status

WIDTH = 79


def labelled(label: str, text: str) -> list[str]:
    return textwrap.wrap(text or "-", WIDTH, initial_indent=f"{label:10} ", subsequent_indent=" " * 11)


def when(utc_s: float) -> str:
    return iso_time(utc_s, "seconds")


def figure(value: float | None, form: str = ".1f", unit: str = "") -> str:
    return "unknown" if value is None else f"{value:{form}}{unit}"


def status_lines(status: Status) -> Iterator[str]:
    for each in status.problems:
        times = f" (x{each.count})" if each.count > 1 else ""
        yield from labelled("PROBLEM", f"{each.part}: {each.message}{times}")
        yield from labelled("", f"-> {each.remedy}") if each.remedy else ()
    if not status.problems:
        yield "No problems."
    if (source := status.live or status.stored) and source.simulated:
        yield from labelled("SIMULATED", ", ".join(source.simulated))
    faulty = {each.part for each in status.problems}
    if status.live:
        yield from _live_lines(status.live, faulty)
    elif "daemon" not in faulty:
        yield from labelled("daemon", "not running; it was stopped")
    yield from _stored_lines(status)


def motion_lines(live: Live) -> Iterator[str]:
    yield from _bearing_lines(live)
    yield from _route_lines(live.route) if live.route else ()


def receiver_summary(receiver: ReceiverState) -> str:
    fix = f"fix {receiver.fix.lat:.5f} {receiver.fix.lon:.5f}" if receiver.fix else "no fix"
    return f"{fix}, {figure(receiver.satellites, 'd')} satellites, {receiver.baud} baud"


def event_lines(event: Event) -> list[str]:
    text = f"{event.part}: {event.message}"
    if event.kind == "fault":
        outcome = "not cleared" if event.open else f"over after {event.lasted_s:.0f} s"
        text += f" (x{event.count}, {outcome})"
    return textwrap.wrap(text, WIDTH, initial_indent=f"{when(event.utc_s)} {event.kind:5} ", subsequent_indent=" " * 6)


def board_summary(board: BoardHealth) -> str:
    words = [
        f"heat {figure(board.temperature_c, '.0f', ' C')}",
        f"free memory {figure(board.memory_available_mb, '.0f', ' MB')}",
    ]
    for word, now, earlier in (
        ("voltage low", board.undervoltage, board.undervoltage_since_boot),
        ("throttled", board.throttled, board.throttled_since_boot),
    ):
        if now or earlier:
            words.append(f"{word} {'now' if now else 'earlier in this boot'}")
    return ", ".join(words)


def _bearing_lines(live: Live) -> Iterator[str]:
    if not (row := live.bearing):
        yield from labelled("bearing", "none: no receiver has a fix")
        return
    course = "none while standing still"
    if row.course_deg is not None:
        course = f"{row.course_deg:.1f} +-{figure(row.course_sigma_deg)} deg"
    yield from labelled("course", f"{course}, {figure(row.speed_mps, unit=' m/s')}, from {row.receivers}")
    if row.heading_deg is not None:
        heading = f"{row.heading_deg:.1f} +-{figure(row.heading_sigma_deg)} deg"
        yield from labelled("heading", f"{heading}, from {row.heading_source}; bank {figure(row.bank_deg, '.0f')}")
    if row.wind_mps is not None:
        yield from labelled("wind", f"{row.wind_mps:.1f} m/s from {figure(row.wind_from_deg, '.0f', ' deg')}")
    if live.glare:
        yield from labelled("glare", ", ".join(f"{g.camera} {g.glare} ({g.level:.2f})" for g in live.glare))


def _route_lines(route: RouteState) -> Iterator[str]:
    seen = f"{route.places} on the map"
    if route.share < 1:
        seen += f", which is full and keeps {route.share:.1%} of the views"
    if (revisit := route.revisits) and revisit.accepted:
        seen += f"; back at {revisit.place} (score {revisit.score:.2f})"
    yield from labelled("places", seen)
    if revisit and revisit.compass_heading_deg is not None:
        by_gps = figure(revisit.gps_heading_deg, unit=" deg")
        yield from labelled("compass", f"{revisit.compass_heading_deg:.1f} deg by the skyline, {by_gps} by GPS")
    if trail := route.trail:
        steering = f"steer {figure(trail.steering_deg, '+.1f', ' deg')}, confidence {figure(trail.confidence, '.2f')}"
        yield from labelled("trail", {0: "no trail", 1: steering}.get(trail.branches, f"{steering}, a fork"))


def _live_lines(live: Live, faulty: set[str]) -> Iterator[str]:
    yield from labelled("daemon", f"running in {live.mode} mode")
    yield from labelled("time", f"{when(live.utc_s)} from {live.time_source}")
    for name in dict.fromkeys((*BANDS, *live.cameras)):
        sensor = live.cameras.get(name)
        state = f"{sensor.model} {sensor.width}x{sensor.height}" if sensor else "starting"
        yield from labelled(name, "FAULT" if name in faulty else state if name in live.cameras else "not in use")
    for role in ROLES:
        state = receiver_summary(live.receivers[role]) if role in live.receivers else "not in use"
        yield from labelled(role, f"FAULT, {state}" if role in faulty else state)
    yield from labelled("board", board_summary(live.board))
    if live.cameras:
        calibration = live.calibration
        north = "true north" if calibration.north_known else "azimuths are relative"
        yield from labelled(
            "optics", f"calibration {calibration.id}, {north}" if calibration.id else "no mirror or lens circle yet"
        )
    if live.moves:
        yield from motion_lines(live)
    if live.paused_s:
        yield from labelled("PAUSED", f"until {when(live.utc_s + live.paused_s)}")
    elif live.next_slot_utc_s:
        yield from labelled("next slot", when(live.next_slot_utc_s))


def _stored_lines(status: Status) -> Iterator[str]:
    yield from labelled("data", status.data)
    if not (stored := status.stored):
        yield from labelled("captures", "none found there")
        return
    counts = f"{stored.captures} stored, {stored.skipped} slots skipped; {stored.bearings} bearings"
    yield from labelled("captures", counts)
    if last := stored.last_capture:
        yield from labelled("last", ", ".join(filter(None, (when(last.utc_s), last.flags, last.note))))
    if (skip := stored.last_skip) and (not last or skip.utc_s > last.utc_s):
        yield from labelled("skipped", f"{when(skip.utc_s)}, {skip.reason}")
    yield from labelled("disk", f"{stored.free_mb / 1e3:.1f} GB free; days left: {figure(status.days_left, '.0f')}")
    endings = stored.endings[1:] if status.running else stored.endings
    ended = f"; the last ended: {endings[0] or 'without warning'}" if endings else ""
    yield from labelled("starts", f"{stored.starts}{ended}")
