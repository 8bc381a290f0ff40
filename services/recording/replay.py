"""Bearings that no journal or catalogue has any more, worked out again from the raw NMEA."""

import json
import math
import sqlite3
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

from msgspec import structs

from skyseam.base.messages import Bearing
from skyseam.drivers.nmea import Decoder
from skyseam.services.bearing import LiveBearing, given_vehicle, given_wind
from skyseam.services.store import Rebuild, parse_name

WARM_UP_BYTES = 32_768  # before the first fix that is wanted, for the filter to settle
BYTES_AT_ONCE = 65_536
NEAR_S = 600.0
FASTEST_DEG_S = 0.003  # of arc on the ground: about the speed of sound
BEYOND_THE_RUN_S = 3600.0  # a fix further than this from its run's known times has a false date


def replay_bearings(rebuild: Rebuild) -> Iterator[str]:
    """From one receiver, since when each byte arrived may be lost too. Yields each log's path as it is read."""
    added, with_outside = 0, set[str]()
    for path, size, kind in rebuild.nmea_logs():
        name = parse_name(path)
        if not name or not name.token or name.token == rebuild.live_token:
            continue
        run = rebuild.run(name.token)
        decoded_bytes, is_outside = rebuild.merger.decoded_bytes[path], kind == "nmea-outside"
        if decoded_bytes < size and (is_outside or name.token not in with_outside):
            yield path
            start = max(decoded_bytes - WARM_UP_BYTES, 0)
            rows = list(_bearings(rebuild.folder / path, start, kind.removeprefix("nmea-"), run, name.utc_s))
            added += rebuild.merger.add_messages("bearings", _lacking(rebuild, run["id"], rows))
        if is_outside and rebuild.has_bearings(run["id"]):
            with_outside.add(name.token)
    if added:
        rebuild.notes.append(
            f"{added} bearings were worked out again from one receiver's raw NMEA. `skyseam align` uses both. "
            "Glare and steering from those times may be missing"
        )


def _bearings(path: Path, start: int, role: str, run: sqlite3.Row, near_utc_s: float | None) -> Iterator[Bearing]:
    is_dated = run["last_utc_s"] is not None and run["time_source"] not in (None, "system")
    offset_s = (run["last_utc_s"] or 0.0) - (run["last_monotonic_s"] or 0.0)
    first_s, last_s = (run["utc_s"], run["last_utc_s"]) if is_dated else (-math.inf, math.inf)
    config = json.loads(run["config"] or "{}")
    wind = given_wind(config["flight"]) if run["mode"] == "flight" and "flight" in config else None
    live = LiveBearing(
        wind, vehicle=given_vehicle(config | {"mode": run["mode"]}, "ground" if run["mode"] == "station" else None)
    )
    decoder = Decoder(run["last_utc_s"] if is_dated else near_utc_s)
    with path.open("rb") as file:
        file.seek(start)
        while data := file.read(BYTES_AT_ONCE):
            for fix in decoder.feed(data):
                if (fix.dated or is_dated) and first_s - BEYOND_THE_RUN_S < fix.utc_s < last_s + BEYOND_THE_RUN_S:
                    for row in live.feed(role, fix, fix.utc_s - offset_s):
                        yield structs.replace(row, monotonic_s=row.utc_s - offset_s, time_source="gps")


def _lacking(rebuild: Rebuild, run: int, rows: list[Bearing]) -> list[dict[str, object]]:
    if not rows:
        return []
    times_s = [row.utc_s for row in rows]
    known = rebuild.positions(run, min(times_s) - NEAR_S, max(times_s) + NEAR_S)
    known_s = [each[0] for each in known]
    seconds = set(map(round, known_s))

    def is_reachable(row: Bearing) -> bool:
        """The raw NMEA also has the fixes of a receiver that the daemon had overruled."""
        if not known:
            return True
        utc_s, lat, lon = known[max(bisect_right(known_s, row.utc_s) - 1, 0)]
        east_deg = math.remainder(row.lon - lon, 360) * math.cos(math.radians(lat))
        return bool(math.hypot(row.lat - lat, east_deg) <= FASTEST_DEG_S * (abs(row.utc_s - utc_s) + 5))

    return [structs.asdict(row) | {"run": run} for row in rows if round(row.utc_s) not in seconds and is_reachable(row)]
