"""Aligning a simulated survey, beside the time that pynmea2 takes merely to parse its two logs."""

import tempfile
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pynmea2

from bench.measure import Row, cpu_ms, peak_mb
from skyseam.base.arrays import wrap_deg
from skyseam.base.devices import ROLES
from skyseam.drivers.nmea import Decoder
from skyseam.drivers.sim.journeys import Journey, Site, survey_flight
from skyseam.drivers.sim.receiver import INSIDE, OUTSIDE, nmea_log
from skyseam.services.bearing.align import align
from skyseam.services.bearing.formats import write_bearings
from skyseam.services.bearing.live import LiveBearing
from skyseam.services.tracks.track import Track

START_S = 1.8e9
FIVE_HOURS_S = 18_000
LIVE_S = 120


def _logs(journey: Journey, interval_s: float, start_s: float, duration_s: float) -> list[bytes]:
    return [
        nmea_log(journey, replace(model, interval_s=interval_s), start_s, duration_s) for model in (OUTSIDE, INSIDE)
    ]


def _parse(logs: list[bytes]) -> None:
    for log in logs:
        deque(map(pynmea2.parse, log.decode().splitlines()), 0)


def _read(logs: list[bytes]) -> list[Track]:
    return [Track.decoded([log], Decoder(live=False)) for log in logs]


def _ten_times(track: Track) -> Track:
    """The same flight again and again without a break, each starting where the last one ended."""
    moved = np.array([FIVE_HOURS_S, track.lat[-1] - track.lat[0], track.lon[-1] - track.lon[0]])
    starts = (np.array([track.utc_s, track.lat, track.lon]) + lap * moved[:, None] for lap in range(10))
    return Track.joined(replace(track, utc_s=utc_s, lat=lat, lon=lon) for utc_s, lat, lon in starts)


def _live(epochs: list[tuple[bytes, bytes]]) -> None:
    live, decoders = LiveBearing(), [Decoder() for _ in ROLES]
    for tenth, bursts in enumerate(epochs):
        for role, decoder, burst in zip(ROLES, decoders, bursts, strict=True):
            for fix in decoder.feed(burst):
                live.feed(role, fix, tenth / 10)


def rows() -> Iterator[Row]:
    journey = survey_flight(Site(45, -63, 10), START_S, transects=99)
    logs = _logs(journey, 1, START_S, FIVE_HOURS_S)
    outside, inside = _read(logs)
    ours, paper = (partial(align, outside, inside, method) for method in ("smoother", "paper"))
    ours_ms, parse_ms = cpu_ms(ours), cpu_ms(partial(_parse, logs))
    yield Row("align 5 h, two 1 Hz receivers", ours_ms, peer="pynmea2 parsing the logs", theirs=parse_ms, goal="over 1")
    yield Row("the same by the paper's method", cpu_ms(paper), peer="pynmea2 parsing the logs", theirs=parse_ms)

    times_s = START_S + np.arange(130, FIVE_HOURS_S - 130)
    truth, found = journey.pose(times_s), [job().bearings.at(times_s) for job in (ours, paper)]
    for name in ("course", "heading"):
        errors_deg = [wrap_deg(getattr(each, f"{name}_deg") - getattr(truth, f"{name}_deg")) for each in found]
        ours_deg, paper_deg = np.sqrt(np.nanmean(np.square(errors_deg), axis=1))
        yield Row(f"{name} error, simulated", ours_deg, "deg RMS", "the paper's method", paper_deg)

    long = partial(align, _ten_times(outside), _ten_times(inside))
    yield Row("align 50 h, time against 5 h", cpu_ms(long, 2) / ours_ms, "x", goal="about 10")
    yield Row("align 5 h, peak memory", short_mb := peak_mb(ours), "MB")
    yield Row("align 50 h, memory against 5 h", peak_mb(long) / short_mb, "x", goal="about 10")

    bearings = ours().bearings
    with tempfile.TemporaryDirectory() as scratch:
        for suffix in ("csv", "gpx", "geojson", "kml"):
            yield Row(
                f"write 5 h as {suffix}", cpu_ms(partial(write_bearings, Path(scratch, f"b.{suffix}"), bearings, {}), 2)
            )

    tenths_s = START_S + 200 + np.arange(10 * LIVE_S) / 10
    epochs = [(first, second) for first, second in (_logs(journey, 0.1, start_s, 0.1) for start_s in tenths_s)]
    yield Row("live, bytes to rows at 2 x 10 Hz", cpu_ms(partial(_live, epochs), 3) / LIVE_S, "ms a second")
