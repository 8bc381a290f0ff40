"""Faults as a timetable, so that a simulated device misbehaves alike in any process and after any restart."""

from dataclasses import dataclass

_CAMERA = ("hang", "vanish", "freeze", "stuck_exposure")
_RECEIVER = ("unplugged", "silent", "other_baud", "garbage", "exception")
KINDS = {
    "uv": _CAMERA,
    "green": _CAMERA,
    "forward": _CAMERA,
    "outside": _RECEIVER,
    "inside": _RECEIVER,
    "disk": ("slow", "full", "read_only", "unmounted"),
    "dew": ("unplugged",),
    "board": ("undervoltage", "heat"),
    **dict.fromkeys(("scheduler", "skyline", "bearing", "recorder", "health", "places"), ("exception",)),
}


@dataclass(frozen=True)
class Fault:
    part: str
    kind: str
    start_utc_s: float = 0.0
    end_utc_s: float = float("inf")


@dataclass(frozen=True)
class Faults:
    timetable: tuple[Fault, ...] = ()

    def active(self, part: str, utc_s: float) -> str | None:
        """The kind of fault that a part has at a true time, if any."""
        return next((f.kind for f in self.timetable if f.part == part and f.start_utc_s <= utc_s < f.end_utc_s), None)

    def inject(self, task: str, utc_s: float) -> None:
        """Raise an unexpected exception in a task, if the timetable has one for it now."""
        if self.active(task, utc_s) == "exception":
            raise RuntimeError("a simulated bug")
