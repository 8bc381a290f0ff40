from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from skyseam.base.errors import InputError
from skyseam.services.bearing import Shots
from skyseam.services.files.times import TimeHints
from skyseam.services.tracks.log import Choices
from skyseam.services.tracks.photos import Photos
from skyseam.services.tracks.read import read_log, read_track

START = datetime(2026, 6, 21, 23, 59, 30, tzinfo=UTC)
PLACE = {
    GPS.GPSLatitudeRef: "S",
    GPS.GPSLatitude: (33, 30, 36),
    GPS.GPSLongitudeRef: "W",
    GPS.GPSLongitude: (70, 15, 0),
}


def photo(path, camera=None, fix=None, gps=PLACE, exif=None):
    tags = Image.Exif()
    tags[IFD.Exif] = ({Base.DateTimeOriginal: f"{camera:%Y:%m:%d %T}"} if camera else {}) | (exif or {})
    stamp = {GPS.GPSDateStamp: f"{fix:%Y:%m:%d}", GPS.GPSTimeStamp: (fix.hour, fix.minute, fix.second)} if fix else {}
    tags[IFD.GPSInfo] = stamp | gps
    Image.new("L", (8, 8)).save(path, exif=tags.tobytes())


def test_gps_stamps_set_a_wrong_camera_clock_right(tmp_path):
    shots = [START + timedelta(seconds=10 * n) for n in range(8)]
    for n, shot in enumerate(shots):
        fix = {2: shot - timedelta(seconds=6), 5: None}.get(n, shot)  # one stale fix, and one photo with none
        photo(tmp_path / f"{n}.JPG", shot - timedelta(days=1, hours=2), fix, PLACE if fix else {})
    (tmp_path / "8.jpg").write_bytes(b"\xff\xd8 cut short")
    photos = Photos.read([tmp_path])
    paths, taken_s = photos.paths, photos.taken_s()
    assert [path.stem for path in paths] == list("012345678")
    np.testing.assert_array_equal(taken_s - START.timestamp(), [*range(0, 80, 10), np.nan])
    log = read_log(tmp_path, Choices())
    assert (log.track.utc_s - START.timestamp()).tolist() == [0, 10, 14, 30, 40, 60, 70]
    assert (log.skipped, log.notes) == (2, ("The camera's clock is 93600.0 s behind GPS",))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_every_field_of_a_fix(tmp_path, suffix):
    motion = {GPS.GPSSpeedRef: "N", GPS.GPSSpeed: 90.0, GPS.GPSTrack: 12.5, GPS.GPSAltitudeRef: 1, GPS.GPSAltitude: 4.5}
    exif = {Base.SubsecTimeOriginal: "25", Base.OffsetTimeOriginal: "-04:00"}
    photo(tmp_path / f"a{suffix}", START - timedelta(hours=4), gps=PLACE | motion, exif=exif)
    track = read_track(tmp_path)
    got = [track.utc_s - START.timestamp(), track.lat, track.lon, track.alt_m, track.speed_mps, track.course_deg]
    assert np.ravel(got) == pytest.approx([0.25, -33.51, -70.25, -4.5, 46.3, 12.5])


def test_a_clock_with_no_zone_takes_the_users(tmp_path):
    photo(tmp_path / "a.jpg", START + timedelta(hours=2))
    assert read_track(tmp_path, TimeHints(ZoneInfo("Europe/Rome"))).utc_s == START.timestamp()
    assert "--timezone" in read_log(tmp_path, Choices()).notes[0]


def test_a_gps_time_with_no_date_takes_the_nearest_day(tmp_path):
    photo(tmp_path / "a.jpg", START + timedelta(hours=2), gps=PLACE | {GPS.GPSTimeStamp: (23, 59, 30)})
    assert read_track(tmp_path).utc_s == START.timestamp()


def test_photos_with_no_fix_or_no_time_say_so(tmp_path):
    photo(tmp_path / "a.jpg", exif={Base.DateTimeOriginal: "0000:00:00 00:00:00"})
    with pytest.raises(InputError, match="no photo here has a time"):
        Shots.read(tmp_path, TimeHints())
    photo(tmp_path / "b.jpg", START, START, PLACE | {GPS.GPSStatus: "V"})
    with pytest.raises(InputError, match="no fix"):
        read_track(tmp_path)


def test_a_rolled_over_gps_date_gives_way_to_the_cameras(tmp_path):
    photo(tmp_path / "a.jpg", START + timedelta(hours=2), START - timedelta(weeks=1024))
    log = read_log(tmp_path, Choices())
    assert log.track.utc_s == Photos.read([tmp_path]).taken_s() == START.timestamp()
    assert "1024 weeks" in log.notes[0]


@pytest.mark.parametrize(
    ("exif", "late_s"),
    [
        ({Base.SubsecTimeOriginal: "  90"}, 0.009),
        ({Base.SubsecTimeOriginal: "05 "}, 0.05),
        ({Base.SubsecTimeOriginal: "   ", Base.OffsetTimeOriginal: "   :  "}, 0),
        ({Base.OffsetTime: "+01:00"}, -3600),
        ({Base.DateTimeOriginal: "2026:06:22 24:00:10"}, 40),
        ({Base.DateTimeOriginal: "0000:00:00 00:00:00", Base.DateTimeDigitized: "2026-06-21 23:59:31"}, 1),
    ],
)
def test_makers_spellings_of_the_time(tmp_path, exif, late_s):
    photo(tmp_path / "a.jpg", START, exif=exif)
    assert Photos.read([tmp_path]).taken_s() - START.timestamp() == pytest.approx(late_s, abs=1e-4)
