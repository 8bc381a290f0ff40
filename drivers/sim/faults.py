"""Faults as a timetable, so that a simulated device misbehaves alike in any process and after any restart."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

_CAMERA = ("hang", "vanish", "freeze", "stuck_exposure")
_MISLEADING = ("date_behind", "date_ahead", "jump", "stall")
_RECEIVER = ("unplugged", "silent", "other_baud", "garbage", "exception", *_MISLEADING)
KINDS = {
    "uv": _CAMERA,
    "green": _CAMERA,
    "forward": _CAMERA,
    "outside": (*_RECEIVER, "few_satellites"),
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
        changes_s, kinds = self._by_part.get(part, ((), ()))
        return kinds[index - 1] if (index := bisect_right(changes_s, utc_s)) else None

    @cached_property
    def _by_part(self) -> dict[str, tuple[list[float], list[str | None]]]:
        """When each part's state changes, and to what. Where faults overlap, the first in the timetable holds."""
        states = {}
        for part in {each.part for each in self.timetable}:
            own = [each for each in self.timetable if each.part == part]
            times_s = sorted({time_s for each in own for time_s in (each.start_utc_s, each.end_utc_s)})
            kinds = [next((f.kind for f in own if f.start_utc_s <= time_s < f.end_utc_s), None) for time_s in times_s]
            states[part] = times_s, kinds
        return states

    def inject(self, task: str, utc_s: float) -> None:
        """Raise an unexpected exception in a task, if the timetable has one for it now."""
        if self.active(task, utc_s) == "exception":
            raise RuntimeError("a simulated bug")
