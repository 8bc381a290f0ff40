"""What travels on the daemon's bus and is kept in the data folder. None is unknown."""

from typing import ClassVar, NamedTuple

from msgspec import Struct

from skyseam.base.devices import BANDS, ROLES


class Message(Struct, frozen=True, tag=str.lower):
    is_state: ClassVar[bool] = True  # the bus keeps the latest of each subject

    @property
    def subject(self) -> str:
        """Which one it is about, where there are several of a kind, such as cameras."""
        return ""


class Stamped(Message, frozen=True, kw_only=True):
    monotonic_s: float = 0.0
    utc_s: float = 0.0
    time_source: str = ""


class Table(NamedTuple):
    name: str
    summary: str  # the help of its `export` command
    devices: tuple[str, ...] = (*BANDS, "forward", "board")  # a row is simulated if any of these is
    on_receiver_clock: bool = False  # otherwise on the daemon's, and stamped again when that proves wrong
    is_frequent: bool = True  # while the disk is away, frequent rows never push out rare ones
    key: str | None = None  # within a run, a row replaces the one with the same value in this column


STORED: "dict[str, type[Stored]]" = {}  # by table


class Stored(Stamped, frozen=True):
    """Each field is a column. Declaring a subclass is all that recording, `collect` and `export` need."""

    table: ClassVar[Table]

    def __init_subclass__(cls) -> None:
        STORED[cls.table.name] = cls


class Bearing(Stored, frozen=True):
    """Empty text is unknown too. There is no course while standing still."""

    table = Table("bearings", "The live bearings, on the outside receiver's clock.", ROLES, on_receiver_clock=True)

    lat: float
    lon: float
    alt_m: float | None = None
    speed_mps: float | None = None
    course_deg: float | None = None
    course_sigma_deg: float | None = None
    heading_deg: float | None = None
    heading_sigma_deg: float | None = None
    heading_source: str = ""
    wind_mps: float | None = None
    wind_from_deg: float | None = None
    turn_rate_deg_s: float | None = None  # of the course; positive to the right, as is the bank
    bank_deg: float | None = None
    offset_s: float | None = None  # the inside clock minus the outside clock
    receivers: str = ""


class Event(Stored, frozen=True):
    """A fault is sent again as it repeats and when it ends."""

    table = Table("events", "Faults, marks and notes.", is_frequent=False, key="number")

    number: int
    kind: str  # fault, note, mark or step
    part: str
    message: str
    remedy: str = ""
    count: int = 1
    lasted_s: float = 0.0
    open: bool = False


class Glare(Stored, frozen=True):
    table = Table("glare", "The glare foreseen for each camera in flight.", ROLES, on_receiver_clock=True)

    camera: str
    level: float
    glare: str

    @property
    def subject(self) -> str:
        return self.camera


class Health(Stored, frozen=True):
    table = Table("health", "Heat, voltage, free space and reception, once a minute.")

    temperature_c: float | None
    undervoltage: bool | None
    throttled: bool | None
    memory_available_mb: float | None
    free_mb: float | None
    outside_satellites: int | None
    inside_satellites: int | None
    outside_bad_share: float | None
    inside_bad_share: float | None


class Revisit(Stored, frozen=True):
    table = Table("revisits", "Route mode's place look-ups and compass headings.", is_frequent=False)

    name: str  # of the capture
    place: str | None  # the best stored place
    score: float | None
    accepted: bool
    rotation_deg: float | None
    rotation_confidence: float
    compass_heading_deg: float | None
    gps_heading_deg: float | None
    lat: float | None
    lon: float | None
    record: bytes | None = None  # if this view became a place: its entry in the map


class Skip(Stored, frozen=True):
    table = Table("skips", "The slots that were not captured, each with its reason.", is_frequent=False)

    reason: str


class Steering(Stored, frozen=True):
    table = Table("trail", "Route mode's steering angles.")

    steering_deg: float | None
    confidence: float | None
    branches: int
    course_deg: float | None = None
    dropped: int = 0  # frames, since the last one


class Lost(Message, frozen=True):
    """To a reader of the stream that fell behind."""

    count: int


class Weather(Stored, frozen=True):
    table = Table("weather", "The air at the optics, its dew point and the heater, once a minute.", ("dew",))

    temperature_c: float
    humidity_percent: float
    dew_point_c: float
    heater_on: bool | None  # None without a heater


class SkylineCells(Struct, frozen=True):
    """A skyline as the catalogue holds it."""

    method: str
    calibration: str
    north_known: bool
    flags: str  # with spaces between
    elevation_deg: bytes  # little-endian float32
    confidence: bytes  # 0 to 255
    at_least: bytes  # packed bits


class Capture(Stamped, frozen=True):
    number: int  # within the run
    cause: str  # slot, asked or route
    simulated: bool | None
    lat: float | None = None
    lon: float | None = None
    note: str = ""  # what is missing from it, and why
    cameras: str = "{}"  # JSON, by band: id, model and reported exposures
    skyline: SkylineCells | None = None


def streamed() -> dict[str, type[Stamped]]:
    """What `watch` can give, by type."""
    kinds: list[type[Stamped]] = [Capture, *STORED.values()]
    return {kind.__name__.lower(): kind for kind in kinds}
