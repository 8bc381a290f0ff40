"""One known flight, written as each autopilot writes it."""

import math
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from scipy.spatial.transform import Rotation

from skyseam.base.errors import InputError
from skyseam.services.tracks import read_track

START_S, BOOT_S = 1_782_043_200, 100
SECONDS = range(10)


def lat(second):
    return -33.5 - 1e-4 * second


def attitudes():
    """Time since boot, heading (through north), pitch and roll, at times between the fixes."""
    return [(BOOT_S + t, (350 + 4 * t) % 360, 5, -20) for t in np.arange(-0.25, 10, 0.5)]


def ulog(newer):
    def message(kind, body):
        return struct.pack("<HB", len(body), ord(kind)) + body

    place = (
        "double latitude_deg;double longitude_deg;double altitude_msl_m"
        if newer
        else "int32_t lat;int32_t lon;int32_t alt"
    )
    gps = (
        f"vehicle_gps_position:uint64_t timestamp;uint64_t time_utc_usec;{place};float vel_n_m_s;float vel_e_m_s;"
        "float hdop;int32_t timestamp_time_relative;uint8_t fix_type;bool vel_ned_valid;uint8_t satellites_used;"
    )
    data = b"ULog\x01\x12\x35\x01" + bytes(8) + message("F", gps.encode())
    data += message("F", b"vehicle_attitude:uint64_t timestamp;float[4] q;")
    data += message("P", b"\x10int32_t MAV_TYPE" + struct.pack("<i", 2))
    data += message("A", b"\0\0\0vehicle_gps_position") + message("A", b"\0\1\0vehicle_attitude")
    for s in (-1, *SECONDS):
        where = (
            struct.pack("<3d", lat(s), 151, 762)
            if newer
            else struct.pack("<3i", round(lat(s) * 1e7), 1510_000_000, 762_000)
        )
        times = struct.pack("<HQQ", 0, (BOOT_S + s) * 10**6, (START_S + s) * 10**6)
        data += message("D", times + where + struct.pack("<3fi3B", -11, 0, 0.9, 0, 3 * (s >= 0), 1, 9))
    for boot_s, *angles_deg in attitudes():
        x, y, z, w = Rotation.from_euler("ZYX", angles_deg, degrees=True).as_quat()
        data += message("D", struct.pack("<HQ4f", 1, int(boot_s * 1e6), w, x, y, z))
    return data


def dataflash():
    def record(kind, layout, *values):
        return b"\xa3\x95" + bytes([kind]) + struct.pack(f"<{layout}", *values)

    data = record(128, "BB4s16s64s", 128, 89, b"FMT", b"BBnNZ", b"Type,Length,Name,Format,Columns")
    for kind, name, letters, layout, columns in (
        (1, b"GPS", b"QBBIHBfLLfff", "QBBIHBfiifff", b"TimeUS,I,Status,GMS,GWk,NSats,HDop,Lat,Lng,Alt,Spd,GCrs"),
        (2, b"ATT", b"Qfff", "Qfff", b"TimeUS,Yaw,Pitch,Roll"),
        (3, b"MSG", b"QZ", "Q64s", b"TimeUS,Message"),
    ):
        data += record(128, "BB4s16s64s", kind, 3 + struct.calcsize(f"<{layout}"), name, letters, columns)
    data += record(3, "Q64s", 1, b"ArduCopter V4.5.0")
    for s in (-1, *SECONDS):
        week, of_week_s = divmod(START_S + s + 18 - 315_964_800, 604_800)
        for receiver in (0, 1)[: 1 + s % 2]:
            fix = 1000 * of_week_s, week * (s >= 0), 9, 0.9, round(lat(s) * 1e7) + 500 * receiver, 1510_000_000
            data += record(1, "QBBIHBfiifff", (BOOT_S + s) * 10**6, receiver, 3, *fix, 762, 11, 180)
    return data + b"".join(record(2, "Qfff", int(boot_s * 1e6), *angles) for boot_s, *angles in attitudes())


def telemetry(reboots_at=99):
    """The ground station's clock is an hour out."""
    link, timed = mavlink.MAVLink(None, 7, 1), []

    def boot_ms(boot_s):
        return round(1000 * (boot_s - 90 * (boot_s >= BOOT_S + reboots_at)))

    for s in SECONDS:
        place = round(lat(s) * 1e7), 1510_000_000, 762_000
        timed += [
            (s, link.heartbeat_encode(2, 3, 0, 0, 4)),
            (s, link.gps_raw_int_encode(1000 * boot_ms(BOOT_S + s), 3, *place, 90, 90, 1100, 18000, 9)),
            (s, link.system_time_encode((START_S + s) * 10**6, boot_ms(BOOT_S + s))),
        ]
    for boot_s, *angles_deg in attitudes():
        timed.append(
            (boot_s - BOOT_S, link.attitude_encode(boot_ms(boot_s), *map(math.radians, angles_deg[::-1]), 0, 0, 0))
        )
    timed.sort(key=lambda pair: pair[0])
    return b"".join(struct.pack(">Q", int((START_S + 3600 + s) * 1e6)) + message.pack(link) for s, message in timed)


LOGS = {
    "PX4 1.13": ulog(newer=False),
    "PX4 1.15": ulog(newer=True),
    "ArduPilot": dataflash(),
    "telemetry": telemetry(),
    "telemetry through a reboot": telemetry(reboots_at=5),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(data):
        (path := tmp_path_factory.getbasetemp() / "flight.dat").write_bytes(data)
        return read_track(path)

    return read


@pytest.mark.parametrize("name", LOGS)
def test_each_log_gives_the_flight_with_its_attitude(read, name):
    track = read(LOGS[name])
    assert (track.vehicle, (track.utc_s - START_S).tolist()) == ("multicopter", list(SECONDS))
    np.testing.assert_allclose(track.lat, list(map(lat, SECONDS)), rtol=0, atol=1e-7)
    np.testing.assert_allclose(track.heading_deg, [(350 + 4 * s) % 360 for s in SECONDS], atol=1e-3)
    rest = track.lon, track.alt_m, track.speed_mps, track.course_deg, track.pitch_deg, track.roll_deg, track.hdop
    np.testing.assert_allclose(np.transpose(rest), [[151, 762, 11, 180, 5, -20, 0.9]] * 10, atol=1e-3)


@pytest.mark.parametrize("name", LOGS)
def test_a_log_that_was_cut_short_keeps_its_fixes(read, name):
    assert len(read(LOGS[name][:-7])) == 10


@settings(max_examples=60)
@given(st.sampled_from(list(LOGS)), st.floats(0, 1), st.binary(max_size=9))
def test_damage_anywhere_gives_a_track_or_an_input_error(read, name, share, junk):
    at = int(share * len(LOGS[name]))
    try:
        track = read(LOGS[name][:at] + junk + LOGS[name][at + 5 :])
    except InputError:
        return
    assert (np.diff(track.utc_s) > 0).all() and (abs(track.lat) <= 90).all()
