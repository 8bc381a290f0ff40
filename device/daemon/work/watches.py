"""Trouble that no single part sees as a failure: a covered lens, and receivers that look swapped."""

from skyseam.base.messages import Capture
from skyseam.device.daemon.context import Context
from skyseam.device.state import ReceiverState
from skyseam.device.verdicts import CLEAR_THE_VIEW, SWAP_REMEDY, looks_swapped, satellite_counts

DAYLIGHT_DEG = 5.0  # nearer to dusk, a sound camera's captures are flagged too
FLAGGED_IN_A_ROW, CAPPED_IN_A_ROW, SOUND_IN_A_ROW = 12, 2, 3
TUNNEL_S = 600.0  # a vehicle takes a dozen captures under any bridge
WARM_UP_S = 120.0  # a receiver that has just started sees few satellites


class LensWatch:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._flagged = self._sound = 0
        self._since_s = 0.0
        context.bus.subscribe(Capture, self._judge)

    def _judge(self, capture: Capture) -> None:
        context = self._context
        if not capture.skyline:  # its cause is a problem already
            return
        if not (flags := capture.skyline.flags):
            self._flagged, self._sound = 0, self._sound + 1
            if self._sound >= SOUND_IN_A_ROW:
                context.events.clear("lens")
            return
        sun_deg = context.place.sun_elevation_deg()
        if "dark" in flags.split() if sun_deg is None else sun_deg < DAYLIGHT_DEG:
            return
        if not self._flagged:
            self._since_s = capture.monotonic_s
        self._flagged, self._sound = self._flagged + 1, 0
        has_lasted = not context.mode.moves or capture.monotonic_s - self._since_s >= TUNNEL_S
        enough = CAPPED_IN_A_ROW if "capped" in flags.split() else FLAGGED_IN_A_ROW
        if self._flagged >= enough and has_lasted and "lens" not in context.events.open:
            cause = f"{self._flagged} captures in a row by daylight had no clear skyline ({flags})"
            context.events.hold("lens", cause, CLEAR_THE_VIEW)


class SwapWatch:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._satellites: dict[str, int | None] = {}
        self._since_s: float | None = None
        context.bus.subscribe(ReceiverState, self._judge)

    def _judge(self, state: ReceiverState) -> None:
        self._satellites[state.role] = state.satellites if state.fix else None
        outside, inside = self._satellites.get("outside"), self._satellites.get("inside")
        events, now_s = self._context.events, self._context.time.monotonic_s()
        if outside is None or inside is None:
            self._since_s = None
        elif not looks_swapped(outside, inside):
            self._since_s = None
            if not looks_swapped(outside - 2, inside + 2):
                events.settle("receivers")
        elif self._since_s is None:
            self._since_s = now_s
        elif now_s - self._since_s >= WARM_UP_S:
            events.hold("receivers", f"they look swapped: {satellite_counts(outside, inside)}", SWAP_REMEDY)
