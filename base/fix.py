"""What a receiver says of one moment."""

from dataclasses import dataclass


@dataclass(slots=True)  # a frozen one takes five times as long to make
class Fix:
    """One epoch with a real position. None is what the receiver did not say."""

    utc_s: float
    lat: float
    lon: float
    alt_m: float | None = None  # above mean sea level
    speed_mps: float | None = None
    course_deg: float | None = None
    heading_deg: float | None = None
    hdop: float | None = None
    satellites: int | None = None
    dated: bool = True  # False until a date has come: the time of day is right, the day a guess
    pitch_deg: float | None = None  # nose up
    roll_deg: float | None = None  # right wing down
