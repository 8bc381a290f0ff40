"""What the console, `status` and `check` can ask of a running daemon."""

import base64
from typing import Any

from skyseam.base.errors import InputError
from skyseam.device.daemon.core import Daemon

LONGEST_PAUSE_MINUTES = 24 * 60
Answer = dict[str, Any]


class Requests:
    """Each `on_NAME` method answers the request NAME."""

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon

    async def answer(self, request: str, **arguments: Any) -> Answer:
        if not (handler := getattr(self, f"on_{request}", None)):
            raise InputError(f"the daemon knows no request '{request}'")
        answer: Answer = await handler(**arguments)
        return answer

    async def on_status(self) -> Answer:
        daemon = self._daemon
        calibration = daemon.capturer.optics.calibration
        return {
            "mode": daemon.config.mode,
            "utc_s": daemon.time.utc_s(),
            "time_source": daemon.time.source,
            "simulated": daemon.devices.simulated,
            "problems": [daemon.events.plain(event) for event in daemon.events.open.values()],
            "cameras": {name: camera.sensor and vars(camera.sensor) for name, camera in daemon.cameras.items()},
            "receivers": {role: receiver.state() for role, receiver in daemon.receivers.items()},
            "board": vars(daemon.health.latest),
            "calibration": {"id": calibration.mirror and calibration.id, "north_known": calibration.north_known},
            "next_slot_utc_s": daemon.schedule and daemon.schedule.next_utc_s,
            "paused_s": daemon.pause.left_s(),
            "reserve_mb": daemon.config.storage.reserve_mb,
            "route": daemon.route and daemon.route.state(),
            **daemon.navigation.state(),
        }

    async def on_events(self) -> Answer:
        return {"events": self._daemon.events.recent()}

    async def on_skyline(self) -> Answer:
        cells = self._daemon.capturer.last_skyline or {}
        return {name: base64.b64encode(v).decode() if isinstance(v, bytes) else v for name, v in cells.items()}

    async def on_camera(self, name: str) -> Answer:
        if name not in self._daemon.cameras:
            raise InputError(f"the {name} camera is not in use in this mode, or is turned off")
        exposures_s = self._daemon.capturer.exposures_s("green" if name == "forward" else name)
        return await self._daemon.cameras[name].test(exposures_s)

    async def on_capture(self) -> Answer:
        captured = await self._daemon.capturer.capture("asked")
        flags = captured.skyline and captured.skyline.flags
        return {"stored": await self._daemon.recorder.flush(), "note": captured.note, "flags": flags}

    async def on_mark(self, text: str) -> Answer:
        self._daemon.events.note("console", text or "marked", "mark")
        return {"stored": await self._daemon.recorder.flush()}

    async def on_pause(self, minutes: float) -> Answer:
        if not 0 <= minutes <= LONGEST_PAUSE_MINUTES:
            raise InputError(f"a pause lasts up to {LONGEST_PAUSE_MINUTES} minutes")
        self._daemon.pause.set(60 * minutes)
        self._daemon.events.note("console", f"captures paused for {minutes:g} min" if minutes else "captures resumed")
        return {}

    async def on_time(self, utc_s: float) -> Answer:
        self._daemon.time.set_by_hand(utc_s)
        return {}

    async def on_restart(self, name: str) -> Answer:
        daemon = self._daemon
        if name not in (*daemon.cameras, *daemon.receivers):
            raise InputError(f"the devices in use are: {', '.join((*daemon.cameras, *daemon.receivers))}")
        daemon.events.note("console", f"restarted {name}")
        if name in daemon.cameras:
            await daemon.cameras[name].restart()
            await self.on_camera(name)  # only a bracket shows that it is cured, and clears its fault
        else:
            await daemon.supervisor.restart(name)
        return {}
