"""Autopilots' logs: PX4's ULog, ArduPilot's DataFlash, and the MAVLink telemetry that a ground station records.

Each stamps its records with the time since boot. The fixes tie that clock to UTC, and the attitude is sampled at them.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError, SkyseamError
from skyseam.base.units import DAY_S
from skyseam.services.extras import needs_extra
from skyseam.services.tracks.log import GPS_EPOCH_S, Choices, Log
from skyseam.services.tracks.track import Track, angles_at

HEADING_SIGMA_DEG = 5.0  # a small magnetometer among motors and wires
ATTITUDE_FOR_S = 1.0
FIX_3D = 3
SET_CLOCK_S = 1.2e9  # a smaller time counts from boot, or from a clock that was never set
_LEAP_SECONDS_S = (1_230_768_000, 1_341_100_800, 1_435_708_800, 1_483_228_800)  # the 15th to the 18th
_VEHICLES = (  # by MAV_TYPE. A helicopter too may point any way
    dict.fromkeys((1, *range(19, 26)), "aircraft")
    | dict.fromkeys((2, 3, 4, 13, 14, 15, 29, 35), "multicopter")
    | {10: "ground"}
)
_NO_AUTOPILOT = 8  # MAV_AUTOPILOT_INVALID: a ground station, a gimbal or a camera
_UNKNOWN = 65535


def read_ulog(path: Path, choices: Choices) -> Log:
    with _reading(path, "PX4"), path.open("rb") as file:
        from pyulog import ULog

        log = ULog(file, ["vehicle_gps_position", "sensor_gps", "vehicle_attitude"])
        topics = {each.name: each.data for each in sorted(log.data_list, key=lambda each: -each.multi_id)}
        if not (gps := topics.get("vehicle_gps_position") or topics.get("sensor_gps")):
            return Log(Track.joined([]), "PX4", 0, ("It holds no GPS topic",))
        if "lat" in gps:  # until PX4 1.14
            lat, lon, alt_m = gps["lat"] / 1e7, gps["lon"] / 1e7, gps["alt"] / 1e3
        else:
            lat, lon, alt_m = gps["latitude_deg"], gps["longitude_deg"], gps["altitude_msl_m"]
        utc_s, boot_s = gps["time_utc_usec"] / 1e6, gps["timestamp"] / 1e6 + gps["timestamp_time_relative"] / 1e6
        columns = {
            "utc_s": np.where((gps["fix_type"] >= FIX_3D) & (utc_s > SET_CLOCK_S), utc_s, np.nan),
            "lat": lat,
            "lon": lon,
            "alt_m": alt_m,
            "speed_mps": np.hypot(gps["vel_n_m_s"], gps["vel_e_m_s"]) / np.where(gps["vel_ned_valid"], 1, np.nan),
            "course_deg": np.degrees(np.arctan2(gps["vel_e_m_s"], gps["vel_n_m_s"])),
            "hdop": gps["hdop"],
            "satellites": gps["satellites_used"],
        }
        attitude = np.empty((0, 4))
        if turns := topics.get("vehicle_attitude"):
            angles_deg = _heading_pitch_roll_deg(*(turns[f"q[{part}]"].astype(float) for part in range(4)))
            attitude = np.column_stack([_on_utc(turns["timestamp"] / 1e6, boot_s, columns["utc_s"]), *angles_deg])
        notes = ("Parts of the file are damaged, and are left out",) if log.file_corruption else ()
        return _log("PX4", columns, attitude, log.initial_parameters.get("MAV_TYPE"), notes)


def _heading_pitch_roll_deg(w: Array, x: Array, y: Array, z: Array) -> Array:
    """From the quaternion that turns forward, right and down into north, east and down."""
    heading = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y**2 + z**2))
    roll = np.arctan2(2 * (w * x + y * z), 1 - 2 * (x**2 + y**2))
    return np.degrees([heading, np.arcsin((2 * (w * y - x * z)).clip(-1, 1)), roll])


def read_dataflash(path: Path, choices: Choices) -> Log:
    with _reading(path, "ArduPilot"):
        from pymavlink import DFReader

        # Its C indexer prints a line for each damaged byte, and ends the process on a bad format record.
        os.environ.setdefault("PYMAVLINK_FAST_INDEX", "0")
        with path.open("rb") as file:
            reader_of = DFReader.DFReader_text if file.read(3) == b"FMT" else DFReader.DFReader_binary
        fixes, turns, mav_type = defaultdict(list), [], None
        with closing(reader_of(str(path))) as reader:
            while record := reader.recv_match(type=["GPS", "ATT", "MSG"], strict=True):
                if (kind := record.get_type()) == "MSG":
                    mav_type = reader.mav_type  # which it takes from the firmware's name
                elif kind == "ATT":
                    turns.append((_boot_s(record, "TimeMS"), record.Yaw, record.Pitch, record.Roll))
                else:
                    fixes[getattr(record, "I", 0)].append(_dataflash_fix(record))
        # Of two receivers, the one with more fixes. Mixing them would make the path jump between the antennas.
        rows = max(fixes.values(), key=lambda rows: sum(row[1] > 0 for row in rows), default=[])
        boot_s, gps_s, *others = np.reshape(rows, (-1, 9)).T
        utc_s = np.where(gps_s > 0, gps_s - 14 - np.searchsorted(_LEAP_SECONDS_S, gps_s - 18), np.nan)
        attitude = np.reshape(turns, (-1, 4))
        attitude[:, 0] = _on_utc(attitude[:, 0], boot_s, utc_s)
        return _log("ArduPilot", dict(zip(_FIX_COLUMNS, (utc_s, *others), strict=True)), attitude, mav_type)


_FIX_COLUMNS = ("utc_s", "lat", "lon", "alt_m", "speed_mps", "course_deg", "hdop", "satellites")


def _boot_s(record: Any, older_field: str) -> float:
    return float(record.TimeUS / 1e6 if hasattr(record, "TimeUS") else getattr(record, older_field) / 1e3)


def _dataflash_fix(record: Any) -> tuple[float, ...]:
    """The time since boot, GPS time (0 with no fix or no week yet), and the rest of `_FIX_COLUMNS`."""
    week, of_week_ms = (record.GWk, record.GMS) if hasattr(record, "GWk") else (record.Week, record.TimeMS)
    gps_s = GPS_EPOCH_S + 7 * DAY_S * week + of_week_ms / 1e3 if week and record.Status >= FIX_3D else 0
    motion = record.Alt, record.Spd, record.GCrs, record.HDop, record.NSats
    return _boot_s(record, "T"), gps_s, record.Lat, record.Lng, *motion


def read_telemetry(path: Path, choices: Choices) -> Log:
    """The ground station's own stamps are late by the link's delay, so the vehicle's clock is used if it sent that."""
    with _reading(path, "MAVLink"):
        from pymavlink import mavutil

        rows: dict[tuple[int, str], list[tuple[float, ...]]] = defaultdict(list)
        mav_types = {}
        with closing(mavutil.mavmmaplog(str(path))) as reader:
            while message := reader.recv_match(type=[*_TELEMETRY, "HEARTBEAT"]):
                kind, system = message.get_type(), message.get_srcSystem()
                if kind in _TELEMETRY and message.get_srcComponent() <= 1:
                    rows[system, kind].append((reader.offset, message._timestamp, *_TELEMETRY[kind](message)))
                elif kind == "HEARTBEAT" and message.autopilot != _NO_AUTOPILOT:
                    mav_types[system] = message.type
        counts = Counter({system: len(found) for (system, kind), found in rows.items() if kind == "GPS_RAW_INT"})
        if not counts:
            return Log(Track.joined([]), "MAVLink", 0, ("It holds no GPS_RAW_INT message",))
        ((system, _),) = counts.most_common(1)
        notes = [f"It holds {len(counts)} vehicles. Only system {system} is read"] if len(counts) > 1 else []
        gps, attitude = np.array(rows[system, "GPS_RAW_INT"]), np.reshape(rows[system, "ATTITUDE"], (-1, 6))
        clock = np.reshape(rows[system, "SYSTEM_TIME"], (-1, 4))
        clock = clock[clock[:, 3] > SET_CLOCK_S]
        if len(clock):
            utc_s, attitude[:, 2] = _by_vehicle_clock(gps, clock), _by_vehicle_clock(attitude, clock)
        else:
            notes.append(
                "The vehicle never sent its clock, so times are the ground station's, late by the link's delay"
            )
            utc_s, attitude[:, 2] = gps[:, 1], attitude[:, 1]
        utc_s = np.where(gps[:, 3] >= FIX_3D, utc_s, np.nan)
        attitude[:, 3:] = np.degrees(attitude[:, 3:])
        columns = dict(zip(_FIX_COLUMNS, (utc_s, *gps[:, 4:].T), strict=True))
        return _log("MAVLink", columns, attitude[:, 2:], mav_types.get(system), tuple(notes))


def _telemetry_fix(message: Any) -> tuple[float, ...]:
    motion = (np.nan if value == _UNKNOWN else value / 100 for value in (message.vel, message.cog, message.eph))
    satellites = np.nan if message.satellites_visible == 255 else message.satellites_visible
    place = message.lat / 1e7, message.lon / 1e7, message.alt / 1e3
    return message.time_usec / 1e6, message.fix_type, *place, *motion, satellites


_TELEMETRY: dict[str, Any] = {  # each row starts with the vehicle's time
    "GPS_RAW_INT": _telemetry_fix,
    "ATTITUDE": lambda message: (message.time_boot_ms / 1e3, message.yaw, message.pitch, message.roll),
    "SYSTEM_TIME": lambda message: (message.time_boot_ms / 1e3, message.time_unix_usec / 1e6),
}


def _by_vehicle_clock(rows: Array, clock: Array) -> Array:
    """The vehicle may reboot, so each row goes by the clock message beside it that is nearer in time since boot."""
    after = np.searchsorted(clock[:, 0], rows[:, 0])
    earlier, later = clock[(after - 1).clip(0)], clock[after.clip(0, len(clock) - 1)]
    own_s = rows[:, 2]
    nearer = np.where((abs(earlier[:, 2] - own_s) < abs(later[:, 2] - own_s))[:, None], earlier, later)
    return np.where(own_s > SET_CLOCK_S, own_s, own_s + nearer[:, 3] - nearer[:, 2])


def _on_utc(boot_s: Array, fixes_boot_s: Array, fixes_utc_s: Array) -> Array:
    ahead_s = (fixes_utc_s - fixes_boot_s)[np.isfinite(fixes_utc_s)]
    return np.asarray(boot_s + (np.median(ahead_s) if ahead_s.size else np.nan))


def _log(name: str, columns: dict[str, Array], attitude: Array, mav_type: Any, notes: tuple[str, ...] = ()) -> Log:
    """`attitude` has rows of time, heading, pitch and roll."""
    track = Track.of(**columns)
    attitude = attitude[np.isfinite(attitude).all(axis=1)]
    utc_s, *logged_deg = attitude[np.argsort(attitude[:, 0])].T
    heading_deg, pitch_deg, roll_deg = (angles_at(track.utc_s, utc_s, each, ATTITUDE_FOR_S) for each in logged_deg)
    track = replace(track, heading_deg=heading_deg % 360, pitch_deg=pitch_deg, roll_deg=roll_deg)
    track = replace(track, vehicle=_VEHICLES.get(mav_type, ""), heading_sigma_deg=HEADING_SIGMA_DEG)
    return Log.of(track, name, len(columns["utc_s"]), notes)


@contextmanager
def _reading(path: Path, name: str) -> Iterator[None]:
    """The libraries print their complaints, and have no one error for bad data."""
    try:
        with (
            Path(os.devnull).open("w") as unread,
            redirect_stdout(unread),
            redirect_stderr(unread),
            needs_extra("autopilot"),
            np.errstate(all="ignore"),
        ):
            yield
    except SkyseamError:
        raise
    except Exception as error:
        raise InputError(
            f"{path}: this {name} log is damaged, or of a version that is not known ({error!r})"
        ) from error
