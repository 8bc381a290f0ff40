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
from skyseam.services.store import LOST_RUN, Rebuild, parse_name

WARM_UP_BYTES = 32_768  # before the first fix that is wanted, for the filter to settle
BYTES_AT_ONCE = 65_536
NEAR_S = 600.0
FASTEST_DEG_S = 0.003  # of arc on the ground: about the speed of sound
BEYOND_THE_RUN_S = 3600.0  # a fix further than this from its run's known times has a false date


def replay_bearings(rebuild: Rebuild) -> Iterator[str]:
    """From one receiver, since when each byte arrived may be lost too. Yields each log's path as it is read."""
    database, added = rebuild.database, 0
    query = "SELECT path, size, kind FROM files WHERE kind LIKE 'nmea-%' AND NOT deleted ORDER BY kind DESC, path"
    with_outside = set[str]()
    for path, size, kind in database.execute(query).fetchall():
        name = parse_name(path)
        if not name or not name.token or name.token == rebuild.live_token:
            continue
        run = database.execute("SELECT * FROM runs WHERE id = ?", (rebuild.merger.run_id(name.token),)).fetchone()
        decoded_bytes, is_outside = rebuild.merger.decoded_bytes[path], kind == "nmea-outside"
        if decoded_bytes < size and (is_outside or name.token not in with_outside):
            yield path
            start = max(decoded_bytes - WARM_UP_BYTES, 0)
            rows = list(_bearings(rebuild.folder / path, start, kind.removeprefix("nmea-"), run, name.utc_s))
            added += rebuild.merger.add_messages("bearings", _lacking(database, run["id"], rows))
        query = "SELECT 1 FROM bearings WHERE run = ?"
        if is_outside and database.execute(query, (run["id"],)).fetchone():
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


def _lacking(database: sqlite3.Connection, run: int, rows: list[Bearing]) -> list[dict[str, object]]:
    if not rows:
        return []
    database.execute("CREATE INDEX IF NOT EXISTS bearings_by_time ON bearings (utc_s)")
    query = """SELECT utc_s, lat, lon FROM bearings WHERE utc_s BETWEEN ? AND ?
        AND +run IN (SELECT id FROM runs WHERE id = ? OR token GLOB ?) ORDER BY utc_s"""
    times_s = [row.utc_s for row in rows]
    known = database.execute(query, (min(times_s) - NEAR_S, max(times_s) + NEAR_S, run, f"{LOST_RUN}*")).fetchall()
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
