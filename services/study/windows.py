"""Hours of the local day."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Window:
    name: str
    start_h: float = 0.0
    end_h: float = 24.0  # before the start, for a window that spans midnight

    def holds(self, hour: float | None) -> bool:
        if hour is None:
            return self == ANY_TIME
        if self.start_h < self.end_h:
            return self.start_h <= hour < self.end_h
        return not self.end_h <= hour < self.start_h


ANY_TIME = Window("0-24")
PAPER_WINDOWS = (Window("8-19", 8, 19), Window("7-20", 7, 20))


def parse_window(text: str) -> Window:
    """8-19, 7:30-20 or 22-4."""
    if found := re.fullmatch(r"(\d\d?)(?::([0-5]\d))? ?[-\N{EN DASH}] ?(\d\d?)(?::([0-5]\d))?", text.strip()):
        limits = [(int(hours), int(minutes or 0)) for hours, minutes in (found.group(1, 2), found.group(3, 4))]
        start_h, end_h = (hours + minutes / 60 for hours, minutes in limits)
        if start_h < 24 and end_h <= 24 and start_h != end_h:
            return Window("-".join(f"{h}h{m:02}" if m else str(h) for h, m in limits), start_h, end_h)
    raise ValueError(f"'{text}' is not a span of local hours such as 8-19 or 7:30-20")
