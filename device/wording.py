"""A unit's state in plain lines, for `status` and the console."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from skyseam.base.text import iso_time

WIDTH = 79
Facts = Mapping[str, Any]


def labelled(label: str, text: str) -> list[str]:
    return textwrap.wrap(text or "-", WIDTH, initial_indent=f"{label:10} ", subsequent_indent=" " * 11)


def when(utc_s: float) -> str:
    return iso_time(utc_s, "seconds")


def figure(value: float | None, form: str = ".1f", unit: str = "") -> str:
    return "unknown" if value is None else f"{value:{form}}{unit}"


def status_lines(status: Facts) -> Iterator[str]:
    for each in status["problems"]:
        times = f" (x{each['count']})" if each["count"] > 1 else ""
        yield from labelled("PROBLEM", f"{each['part']}: {each['message']}{times}")
        yield from labelled("", f"-> {each['remedy']}") if each["remedy"] else ()
    if not status["problems"]:
        yield "No problems."
    if status.get("simulated"):
        yield from labelled("SIMULATED", ", ".join(status["simulated"]))
    if "time_source" in status:
        yield from _live_lines(status)
    elif not any(each["part"] == "daemon" for each in status["problems"]):
        yield from labelled("daemon", "not running; it was stopped")
    yield from _stored_lines(status)


def bearing_lines(status: Facts) -> Iterator[str]:
    if not (row := status["bearing"]):
        yield from labelled("bearing", "none: no receiver has a fix")
        return
    course = "none while standing still"
    if row["course_deg"] is not None:
        course = f"{row['course_deg']:.1f} +-{figure(row['course_sigma_deg'])} deg"
    yield from labelled("course", f"{course}, {figure(row['speed_mps'], unit=' m/s')}, from {row['receivers']}")
    if row["heading_deg"] is not None:
        heading = f"{row['heading_deg']:.1f} +-{figure(row['heading_sigma_deg'])} deg"
        yield from labelled(
            "heading", f"{heading}, from {row['heading_source']}; bank {figure(row['bank_deg'], '.0f')}"
        )
    if row["wind_mps"] is not None:
        yield from labelled("wind", f"{row['wind_mps']:.1f} m/s from {figure(row['wind_from_deg'], '.0f', ' deg')}")
    if status["glare"]:
        yield from labelled(
            "glare", ", ".join(f"{g['camera']} {g['glare']} ({g['level']:.2f})" for g in status["glare"])
        )


def route_lines(route: Facts) -> Iterator[str]:
    seen = f"{route['places']} on the map"
    if (revisit := route.get("revisits")) and revisit["accepted"]:
        seen += f"; back at {revisit['place']} (score {revisit['score']:.2f})"
    yield from labelled("places", seen)
    if revisit and revisit["compass_heading_deg"] is not None:
        by_gps = figure(revisit["gps_heading_deg"], unit=" deg")
        yield from labelled("compass", f"{revisit['compass_heading_deg']:.1f} deg by the skyline, {by_gps} by GPS")
    if trail := route.get("trail"):
        steering = f"steer {figure(trail['steering_deg'], '+.1f', ' deg')}, confidence {trail['confidence']:.2f}"
        yield from labelled(
            "trail", steering + ", a fork" * (trail["branches"] > 1) if trail["branches"] else "no trail"
        )


def receiver_summary(receiver: Facts) -> str:
    fix = f"fix {receiver['fix']['lat']:.5f} {receiver['fix']['lon']:.5f}" if receiver["fix"] else "no fix"
    return f"{fix}, {figure(receiver['satellites'], 'd')} satellites, {receiver['baud']} baud"


def event_lines(event: Facts) -> list[str]:
    text = f"{event['part']}: {event['message']}"
    if event["kind"] == "fault":
        outcome = "not cleared" if event["open"] else f"over after {event['lasted_s']:.0f} s"
        text += f" (x{event['count']}, {outcome})"
    lead = f"{when(event['utc_s'])} {event['kind']:5} "
    return textwrap.wrap(text, WIDTH, initial_indent=lead, subsequent_indent=" " * 6)


def _live_lines(status: Facts) -> Iterator[str]:
    faulty = {each["part"] for each in status["problems"]}
    yield from labelled("daemon", f"running in {status['mode']} mode")
    yield from labelled("time", f"{when(status['utc_s'])} from {status['time_source']}")
    for name in dict.fromkeys(("uv", "green", *status["cameras"])):
        sensor = status["cameras"].get(name)
        state = f"{sensor['model']} {sensor['width']}x{sensor['height']}" if sensor else "starting"
        yield from labelled(name, "FAULT" if name in faulty else state if name in status["cameras"] else "not in use")
    for role in ("outside", "inside"):
        state = receiver_summary(status["receivers"][role]) if role in status["receivers"] else "not in use"
        yield from labelled(role, "FAULT, " * (role in faulty) + state)
    yield from labelled("board", board_summary(status["board"]))
    if status["cameras"]:
        calibration = status["calibration"]
        north = "true north" if calibration["north_known"] else "azimuths are relative"
        yield from labelled(
            "optics", f"calibration {calibration['id']}, {north}" if calibration["id"] else "no mirror yet"
        )
    if status["mode"] != "station":
        yield from bearing_lines(status)
    if status["route"]:
        yield from route_lines(status["route"])
    if status["paused_s"]:
        yield from labelled("PAUSED", f"until {when(status['utc_s'] + status['paused_s'])}")
    elif status["next_slot_utc_s"]:
        yield from labelled("next slot", when(status["next_slot_utc_s"]))


def board_summary(board: Facts) -> str:
    words = [
        f"heat {figure(board['temperature_c'], '.0f', ' C')}",
        f"free memory {figure(board['memory_available_mb'], '.0f', ' MB')}",
    ]
    for key, word in (("undervoltage", "voltage low"), ("throttled", "throttled")):
        if board[key] or board[f"{key}_since_boot"]:
            words.append(f"{word} {'now' if board[key] else 'earlier in this boot'}")
    return ", ".join(words)


def _stored_lines(status: Facts) -> Iterator[str]:
    yield from labelled("data", status["data"])
    if "starts" not in status:
        yield from labelled("captures", "none found there")
        return
    yield from labelled(
        "captures", f"{status['captures']} stored, {status['skipped']} slots skipped; {status['bearings']} bearings"
    )
    if last := status["last_capture"]:
        yield from labelled("last", ", ".join(filter(None, (when(last["utc_s"]), last["flags"], last["note"]))))
    if (skip := status["last_skip"]) and (not last or skip["utc_s"] > last["utc_s"]):
        yield from labelled("skipped", f"{when(skip['utc_s'])}, {skip['reason']}")
    yield from labelled(
        "disk", f"{status['free_mb'] / 1e3:.1f} GB free; days left: {figure(status['days_left'], '.0f')}"
    )
    endings = status["endings"][1:] if status["running"] else status["endings"]
    ended = f"; the last ended: {endings[0] or 'without warning'}" if endings else ""
    yield from labelled("starts", f"{status['starts']}{ended}")
