"""How a running daemon's parts are doing: the messages that they publish about themselves, and all of those as one."""

from msgspec import Struct

from skyseam.base.devices import BoardHealth, SensorInfo
from skyseam.base.fix import Fix
from skyseam.base.messages import Bearing, Event, Glare, Message, Revisit, Steering


class CameraState(Message, frozen=True):
    name: str
    sensor: SensorInfo | None  # None while it is closed

    @property
    def subject(self) -> str:
        return self.name


class ReceiverState(Message, frozen=True):
    role: str
    port: str
    baud: int
    fix: Fix | None
    satellites: int | None
    good_sentences: int
    bad_sentences: int
    tail: str

    @property
    def subject(self) -> str:
        return self.role


class Agreement(Message, frozen=True):
    """The inside receiver against the outside one."""

    offset_s: float | None = None
    separation_m: float | None = None


class BoardState(Message, frozen=True):
    health: BoardHealth


class CalibrationState(Message, frozen=True):
    id: str | None = None  # None until the mirror has been found
    north_known: bool = False


class NextSlot(Message, frozen=True):
    utc_s: float


class Paused(Message, frozen=True):
    """It expires, and a restart ends it: a forgotten pause must not cost a month."""

    until_s: float  # monotonic


class MapSize(Message, frozen=True):
    places: int
    share: float = 1.0  # of the views of new ground that are kept


class RouteState(Struct, frozen=True, omit_defaults=True):
    places: int
    revisits: Revisit | None = None
    trail: Steering | None = None
    share: float = 1.0


class Outing(Struct, frozen=True):
    """What a go or no-go expects of the disk in one mode."""

    days: float
    assumed_mb_a_day: float  # until the folder shows its own rate


class Live(Struct, frozen=True):
    """The running daemon's answer to `status`."""

    mode: str
    moves: bool
    outing: Outing
    utc_s: float
    time_source: str
    simulated: tuple[str, ...]
    problems: list[Event]
    cameras: dict[str, SensorInfo | None]
    receivers: dict[str, ReceiverState]
    board: BoardHealth
    calibration: CalibrationState
    next_slot_utc_s: float | None
    paused_s: float
    reserve_mb: float
    route: RouteState | None
    bearing: Bearing | None
    glare: list[Glare]
    offset_s: float | None
    separation_m: float | None
