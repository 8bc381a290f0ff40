"""Reading tracks, beside the libraries that people use for each format."""

import csv
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

import gpxpy
import numpy as np
import pynmea2
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from pymavlink import mavutil
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from pyubx2 import GET, UBXMessage, UBXReader

from bench.measure import Row, cpu_ms, peak_mb
from skyseam.drivers.nmea_out import gga, rmc
from skyseam.services.files.csv_out import iso_times, write_table
from skyseam.services.tracks.read import read_track
from skyseam.services.tracks.track import Track

PHOTOS = 10_000


def _flight(hours: int) -> Track:
    """Wide circles at 1 Hz."""
    turn = np.arange(3600 * hours) / 300
    lat, lon = 52 + 0.1 * np.sin(turn), 8 + 0.2 * np.cos(turn)
    motion = {"alt_m": 300 + 9 * np.sin(turn), "speed_mps": 40 + np.cos(turn), "course_deg": np.degrees(-turn) % 360}
    return Track.of(1.78e9 + np.arange(len(turn)), lat, lon, **motion)


def _write_nmea(path: Path, track: Track) -> None:
    fixes = np.stack([track.utc_s, track.lat, track.lon, track.alt_m, track.speed_mps, track.course_deg], 1).tolist()
    path.write_bytes(b"".join(rmc(*fix[:3], *fix[4:]) + gga(*fix[:4], 9, 0.9) for fix in fixes))


def _write_gpx(path: Path, track: Track) -> None:
    point = '<trkpt lat="{:.7f}" lon="{:.7f}">\n <ele>{:.1f}</ele>\n <time>{}</time>\n</trkpt>\n'.format
    points = "".join(map(point, track.lat, track.lon, track.alt_m, iso_times(track.utc_s)))
    path.write_text(f'<gpx version="1.1"><trk><trkseg>{points}</trkseg></trk></gpx>')


def _write_csv(path: Path, track: Track) -> None:
    write_table(path, dict(list(track.columns().items())[:6]))


def _write_ubx(path: Path, track: Track) -> None:
    with path.open("wb") as file:
        for utc_s, lat, lon in zip(track.utc_s.tolist(), track.lat.tolist(), track.lon.tolist(), strict=True):
            clock = dict(zip(("year", "month", "day", "hour", "min", "second"), time.gmtime(utc_s), strict=False))
            valid = {"validDate": 1, "validTime": 1, "gnssFixOk": 1, "fixType": 3}
            file.write(UBXMessage("NAV", "NAV-PVT", GET, lat=lat, lon=lon, **clock, **valid).serialize())


def _write_telemetry(path: Path, track: Track) -> None:
    link = mavlink.MAVLink(None, 1, 1)
    with path.open("wb") as file:
        for second, (utc_s, lat, lon) in enumerate(zip(track.utc_s, track.lat, track.lon, strict=True)):
            for message in (
                link.system_time_encode(int(1e6 * utc_s), 1000 * second),
                link.gps_raw_int_encode(10**6 * second, 3, int(1e7 * lat), int(1e7 * lon), 0, 90, 90, 4000, 0, 9),
                link.attitude_encode(1000 * second, 0, 0, 1, 0, 0, 0),
                link.vfr_hud_encode(40, 40, 0, 50, 300, 0),
                link.raw_imu_encode(*[1] * 10),
            ):
                file.write(int(1e6 * utc_s).to_bytes(8) + message.pack(link))


def _pyubx2(path: Path) -> None:
    with path.open("rb") as file:
        deque(UBXReader(file), 0)


def _pymavlink(path: Path) -> None:
    deque(iter(mavutil.mavlink_connection(str(path)).recv_msg, None), 0)


def _pynmea2(path: Path) -> None:
    """Parsing alone: it converts no field until asked, and joins no sentences."""
    with path.open() as lines:
        deque(map(pynmea2.parse, lines), 0)


def _pynmea2_fixes(path: Path) -> object:
    with path.open() as lines:
        return [
            (s.datetime, s.latitude, s.longitude, s.spd_over_grnd, s.true_course)
            if s.sentence_type == "RMC"
            else s.altitude
            for s in map(pynmea2.parse, lines)
        ]


def _gpxpy(path: Path) -> object:
    return gpxpy.parse(path.read_text())


def _dict_reader(path: Path) -> object:
    with path.open(newline="") as lines:
        rows = csv.DictReader(lines)
        return np.array([[datetime.fromisoformat(r.pop("time")).timestamp(), *map(float, r.values())] for r in rows])


_FORMATS: dict[str, tuple[Callable[[Path, Track], None], dict[str, Callable[[Path], object]]]] = {
    "NMEA": (_write_nmea, {"pynmea2, to the same fixes": _pynmea2_fixes, "pynmea2, parse only": _pynmea2}),
    "GPX": (_write_gpx, {"gpxpy": _gpxpy}),
    "CSV": (_write_csv, {"csv.DictReader, no checks": _dict_reader}),
}


def _photos_row(folder: Path) -> Row:
    tags = Image.Exif()
    tags[IFD.Exif] = {Base.DateTimeOriginal: "2026:06:21 12:00:00"}
    tags[IFD.GPSInfo] = {GPS.GPSLatitude: (52, 2, 24), GPS.GPSLongitude: (8, 29, 24), GPS.GPSTimeStamp: (10, 0, 0)}
    Image.new("RGB", (640, 480)).save(first := folder / "0.jpg", exif=tags)
    for number in range(1, PHOTOS):
        (folder / f"{number}.jpg").hardlink_to(first)
    return Row(f"read the EXIF of {PHOTOS} photos", cpu_ms(partial(read_track, folder), 1))


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        short, long = Path(scratch, "5h"), Path(scratch, "50h")
        for name, (write, peers) in _FORMATS.items():
            write(short, _flight(5))
            write(long, _flight(50))
            ours_ms = cpu_ms(partial(read_track, short), 3)
            for peer, read in peers.items():
                yield Row(f"read 5 h of {name}", ours_ms, peer=peer, theirs=cpu_ms(partial(read, short), 3))
            growth = cpu_ms(partial(read_track, long), 1) / ours_ms
            yield Row(f"read 50 h of {name}, against 5 h", growth, "x", goal="about 10")
            yield Row(f"read 5 h of {name}, peak memory", peak_mb(partial(read_track, short)), "MB")
        for name, write, peer, read in (
            ("UBX", _write_ubx, "pyubx2, parse only", _pyubx2),
            ("MAVLink", _write_telemetry, "pymavlink, parse only", _pymavlink),
        ):
            write(short, _flight(1))
            ours_ms, theirs_ms = (cpu_ms(partial(each, short), 3) for each in (read_track, read))
            yield Row(f"read 1 h of {name}", ours_ms, peer=peer, theirs=theirs_ms)
        yield _photos_row(Path(scratch))
