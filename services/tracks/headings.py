"""The headings that loggers, apps and people give a track's columns, and what certain programs leave unsaid."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from skyseam.services.tracks.log import SPEED_UNITS_MPS
from skyseam.services.tracks.track import HEADING_SIGMA_DEG

FOOT_M = 0.3048


def _spellings(stems: str, units: str = "", starts: str = "gps_ gps gnss_ location location_ osd_ _") -> list[str]:
    """Every stem with every start and every unit. A lone underscore stands for none."""
    endings = [f"_{unit}".rstrip("_") for unit in units.split() or ["_"]]
    return [start.lstrip("_") + stem + end for start in starts.split() for stem in stems.split() for end in endings]


_DEGREES = "_ deg degree degrees dd wgs84 decimal_degrees"
_ALTITUDE = (
    "altmsl alt_msl altitude_msl hmsl altitude_above_sealevel height_above_msl geoaltitude"
    " alt altitude ele elev elevation height"
)
_SPEED = "groundspeed ground_speed gndspd gspd gs sog hspeed speed spd velocity"
_TIME = "datetime date_time time timestamp time_stamp datetimeoriginal"
_FORMS = "_ iso hh_mm_ss hhmmss"
_UNIX = "unix since1970 since1970_s"
BARE_ALTITUDES = frozenset(_spellings(_ALTITUDE))
ELAPSED_UNITS_S = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "millisecond": 1e-3, "milliseconds": 1e-3}
RANKED = ("time", "date")  # of several such columns the first listed is read: UTC, the receiver's, any, then local
ALIASES = {
    "time": [
        *_spellings(_TIME, "utc gmt z"),
        *_spellings("utc_time utc_timestamp utc_datetime utc_date_time utc", _FORMS),
        *_spellings(_TIME, f"{_FORMS} {_UNIX}"),
        *_spellings("unix_time unixtime epoch basedatetime"),
        *_spellings(_TIME, "local"),
        *_spellings("local_time lcl_time", _FORMS),
        "custom_updatetime_local",
        *_spellings(_TIME, " ".join(ELAPSED_UNITS_S)),
        *("t", "zeit", "uhrzeit", "heure", "hora"),
    ],
    "date": [
        *("utc_date", *_spellings("date", "utc _ yyyy_mm_dd local")),
        *("local_date", "lcl_date", "custom_date_local", "datum", "fecha"),
    ],
    "milliseconds": ["ms"],
    "utc_offset": ["utcofst", "utc_offset_hh_mm"],
    "lat": _spellings("lat latitude position_lat breite breitengrad latitud", _DEGREES + " n n_s"),
    "lon": _spellings("lon long lng longitude position_long länge längengrad longitud", _DEGREES + " e e_w"),
    "position": ["gps", "location", "lat_lon", "latlon", "lat_lng", "latlng", "lat_long"],
    "north_south": ["n_s", "ns", "lat_ref", "latitude_ref", "gpslatituderef"],
    "east_west": ["e_w", "ew", "lon_ref", "longitude_ref", "gpslongituderef"],
    "fix": ["gpsfix", "gps_fix", "gps_fix_status", "fix_type", "valid"],
    "alt_m": _spellings(_ALTITUDE, "_ m meters metres"),
    "alt_ft": _spellings(_ALTITUDE, "ft feet"),
    "speed_mps": _spellings(_SPEED, "mps m_s ms m_sec"),
    "speed_kmh": _spellings(_SPEED, "kmh km_h kph"),
    "speed_kt": _spellings(_SPEED, "kt kts kn knots"),
    "speed_mph": _spellings(_SPEED, "mph"),
    "speed": _spellings(_SPEED),
    "course_deg": [*_spellings("course cog trk bearing ground_track true_track", _DEGREES), "track_deg"],
    # Many loggers call the course "heading", so that word alone is not believed.
    "heading_deg": _spellings("true_heading heading_true hdt", _DEGREES, "gps_ gps _"),
    "magnetic_heading_deg": [],
    "variation_deg": [],  # east is positive
    "pitch_deg": [],  # a bare "pitch" may be a phone's or a gimbal's
    "roll_deg": [],
    "hdop": [],
    "satellites": ["sats", "sat", "num_sats", "numsv", "gps_sats", "sat_used", "osd_gpsnum"],
}
UNITS = {
    "alt_m": {"alt_m": 1.0, "alt_ft": FOOT_M},
    "speed_mps": {
        "speed_mps": 1.0,
        "speed_kmh": SPEED_UNITS_MPS["km/h"],
        "speed_kt": SPEED_UNITS_MPS["knots"],
        "speed_mph": SPEED_UNITS_MPS["mph"],
        "speed": 1.0,  # until the positions have shown its unit
    },
} | {name: {name: 1.0} for name in ("course_deg", "heading_deg", "pitch_deg", "roll_deg", "hdop", "satellites")}


@dataclass(frozen=True)
class Dialect:
    """One program's export, known by headings that only it has together."""

    name: str
    marks: str
    columns: Mapping[str, str] = field(default_factory=dict)  # its heading for each name, where it has that heading
    ignored: tuple[str, ...] = ()
    vehicle: str = ""
    heading_sigma_deg: float = HEADING_SIGMA_DEG
    course_is_magnetic: bool = False
    variation_sign: float = 1.0
    year_first: bool = False  # in a date of six digits


_GARMIN = {
    "date": "lcl_date",
    "time": "lcl_time",
    "speed_kt": "gndspd",
    "course_deg": "trk",
    "magnetic_heading_deg": "hdg",
    "variation_deg": "magvar",
    "pitch_deg": "pitch",
    "roll_deg": "roll",
}
_AIRDATA = {"heading_deg": "compass_heading_degrees", "pitch_deg": "pitch_degrees", "roll_deg": "roll_degrees"}
_DJI = {"heading_deg": "osd_yaw", "pitch_deg": "osd_pitch", "roll_deg": "osd_roll", "alt_ft": "osd_altitude_ft"}
_IN_FEET_AND_KNOTS = {"alt_ft": "altitude", "speed_kt": "speed"}
DIALECTS = (
    Dialect(
        "Garmin G3X",
        "lcl_time utcofst utc_time altgps",
        _GARMIN | {"alt_ft": "altgps"},
        vehicle="aircraft",
        heading_sigma_deg=2.0,
        variation_sign=-1.0,
    ),
    Dialect(  # its AltGPS is above the ellipsoid
        "Garmin G1000",
        "lcl_time utcofst altmsl",
        _GARMIN | {"alt_ft": "altmsl"},
        vehicle="aircraft",
        heading_sigma_deg=2.0,
        course_is_magnetic=True,
    ),
    Dialect(
        "Flightradar24",
        "utc position altitude speed direction",
        _IN_FEET_AND_KNOTS | {"course_deg": "direction"},
        vehicle="aircraft",
    ),
    Dialect("ForeFlight", "altitude course bank pitch horizontal_error", _IN_FEET_AND_KNOTS, vehicle="aircraft"),
    Dialect(  # a bare altitude there is above the take-off
        "Airdata",
        "time_millisecond datetime_utc compass_heading_degrees",
        _AIRDATA | {"alt_ft": "altitude_above_sealevel_feet", "alt_m": "altitude_above_sealevel_meters"},
        vehicle="multicopter",
        heading_sigma_deg=3.0,
    ),
    Dialect(
        "DJI",
        "osd_latitude osd_longitude",
        _DJI | {"alt_m": "osd_altitude_m"},
        ("osd_height_ft", "osd_height_m"),
        vehicle="multicopter",
        heading_sigma_deg=3.0,
    ),
    Dialect("Columbus", "index tag latitude_n_s", {"alt_m": "height", "speed_kmh": "speed"}, year_first=True),
)
PLAIN = Dialect("", "")
