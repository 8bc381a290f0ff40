"""The fields of each kind of sentence, as a `Reading`.

pynmea2 checks and splits a sentence and knows where its fields are. The fields are taken as text, since its typed
attributes turn a missing position into 0, 0, pass bad values through and misjudge NMEA 4.10 fixes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from operator import itemgetter

import pynmea2

from skyseam.base.units import KNOT_MPS

UNIX_DAY_ONE = date(1970, 1, 1).toordinal()

FIX, ESTIMATE, NO_FIX, DEMO = 1, 2, 4, 8  # bits, so that an epoch can gather them. An estimate is dead reckoning.


@dataclass(slots=True)
class Reading:
    """One sentence's share of an epoch, or several merged. None is what was not said."""

    status: int = 0
    time_of_day_s: float | None = None
    day: int | None = None  # since 1970
    position: tuple[float, float] | None = None
    alt_m: float | None = None
    speed_mps: float | None = None
    course_deg: float | None = None
    heading_deg: float | None = None
    satellites: float | None = None
    hdop: float | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None


_MODES = {"N": NO_FIX, "V": NO_FIX, "S": DEMO, "E": ESTIMATE, "M": ESTIMATE}
_QUALITIES = {None: NO_FIX, 0.0: NO_FIX, 6.0: ESTIMATE, 7.0: ESTIMATE, 8.0: DEMO}


def _number(text: str, low: float, high: float) -> float | None:
    if not text:
        return None
    try:
        value = float(text)
    except ValueError:
        return None
    return value if low <= value <= high else None


def _angle_deg(text: str) -> float | None:
    angle = _number(text, -180, 360)
    return None if angle is None else angle % 360


def _speed_mps(text: str, unit_mps: float = KNOT_MPS) -> float | None:
    speed = _number(text, 0, 10_000)
    return None if speed is None else speed * unit_mps


@lru_cache(maxsize=4)  # an epoch's sentences repeat their time and position
def _time_of_day_s(text: str) -> float | None:
    """86400 or more during a leap second."""
    if (value := _number(text, 0, 235961)) is None or len(text) < 6:
        return None
    whole_minutes, seconds = divmod(value, 100)
    hours, minutes = divmod(int(whole_minutes), 100)
    return hours * 3600 + minutes * 60 + seconds if minutes < 60 and (seconds < 60 or value >= 235960) else None


@lru_cache(maxsize=4)
def _position(lat: str, north_south: str, lon: str, east_west: str) -> tuple[float, float] | None:
    north, east = _number(lat, 0, 9000), _number(lon, 0, 18000)
    if north is None or east is None or north_south not in ("N", "S") or east_west not in ("E", "W"):
        return None
    (north, north_minutes), (east, east_minutes) = divmod(north, 100.0), divmod(east, 100.0)
    north, east = north + north_minutes / 60, east + east_minutes / 60
    if north_minutes > 60 or east_minutes > 60 or north == east == 0:
        return None
    return north if north_south == "N" else -north, east if east_west == "E" else -east


@lru_cache(maxsize=4)
def _day(day: str, month: str, year: str) -> int | None:
    if not year.isdigit() or len(year) not in (2, 4):
        return None
    full_year = int(year) if len(year) == 4 else 1980 + (int(year) - 80) % 100
    try:
        # A receiver that does not yet know the week counts from the start of GPS time, in 1980.
        return date(full_year, int(month), int(day)).toordinal() - UNIX_DAY_ONE if 1980 < full_year < 2080 else None
    except (ValueError, OverflowError):
        return None


def _status(flag: str, mode: str) -> int:
    return _MODES.get(mode, FIX) if flag == "A" or mode == "S" else NO_FIX


def _rmc(fields: Sequence[str]) -> Reading:
    time, flag, mode, knots, course, stamp, lat, north_south, lon, east_west = fields
    position = _position(lat, north_south, lon, east_west)
    day = _day(stamp[:2], stamp[2:4], stamp[4:])
    return Reading(
        _status(flag, mode), _time_of_day_s(time), day, position, None, _speed_mps(knots), _angle_deg(course)
    )


def _gll(fields: Sequence[str]) -> Reading:
    time, flag, mode, *place = fields
    return Reading(_status(flag, mode), _time_of_day_s(time), None, _position(*place))


def _gga(fields: Sequence[str]) -> Reading:
    return _fix_data(_QUALITIES.get(_number(fields[0], 0, 9), FIX), fields[1:])


def _gns(fields: Sequence[str]) -> Reading:
    """The mode has a letter for each constellation."""
    said = {_MODES.get(letter, FIX) for letter in fields[0]}
    status = next((each for each in (DEMO, FIX, ESTIMATE) if each in said), NO_FIX)
    return _fix_data(status, fields[1:])


def _fix_data(status: int, fields: Sequence[str]) -> Reading:
    time, satellites, hdop, altitude, *place = fields
    reading = Reading(status, _time_of_day_s(time), None, _position(*place), _number(altitude, -12_000, 100_000))
    reading.satellites, reading.hdop = _number(satellites, 0, 255), _number(hdop, 0.01, 99)
    return reading


def _zda(fields: Sequence[str]) -> Reading:
    return Reading(0, _time_of_day_s(fields[0]), _day(*fields[1:]))


def _vtg(fields: Sequence[str]) -> Reading:
    course, true_mark, knots, km_h, mode = fields
    if true_mark not in ("T", "") or mode in _MODES:
        return Reading()
    return Reading(speed_mps=_speed_mps(knots) if knots else _speed_mps(km_h, 1 / 3.6), course_deg=_angle_deg(course))


def _heading(fields: Sequence[str]) -> Reading:
    """HDT's second field is T for true; that of THS is its mode."""
    heading, mode = fields
    return Reading() if mode in _MODES else Reading(heading_deg=_angle_deg(heading))


@dataclass(frozen=True)
class Kind:
    fields_when_whole: int  # in its oldest form
    pick: Callable[[list[str]], Sequence[str]]
    convert: Callable[[Sequence[str]], Reading]


class THS(pynmea2.TalkerSentence):  # type: ignore[misc]
    """True heading and status, which pynmea2 lacks. Defining the class registers it."""

    fields = (("Heading", "heading"), ("Mode indicator", "mode"))


def _kind(sentence: type, whole: int, read: Callable[[Sequence[str]], Reading], names: str) -> tuple[str, Kind]:
    places = vars(sentence)["name_to_idx"]
    return sentence.__name__, Kind(whole, itemgetter(*(places[name] for name in names.split())), read)


_PLACE = "lat lat_dir lon lon_dir"
KINDS = dict(
    [
        _kind(pynmea2.RMC, 11, _rmc, f"timestamp status mode_indicator spd_over_grnd true_course datestamp {_PLACE}"),
        _kind(pynmea2.GGA, 14, _gga, f"gps_qual timestamp num_sats horizontal_dil altitude {_PLACE}"),
        _kind(pynmea2.GNS, 12, _gns, f"mode_indicator timestamp num_sats hdop altitude {_PLACE}"),
        _kind(pynmea2.GLL, 6, _gll, f"timestamp status faa_mode {_PLACE}"),
        _kind(pynmea2.ZDA, 6, _zda, "timestamp day month year"),
        _kind(pynmea2.VTG, 8, _vtg, "true_track true_track_sym spd_over_grnd_kts spd_over_grnd_kmph faa_mode"),
        _kind(pynmea2.HDT, 2, _heading, "heading hdg_true"),
        _kind(THS, 2, _heading, "heading mode"),
    ]
)
ABSENT_FIELDS = [""] * 14  # those of later versions, for `pick`
