"""The link's threads. Alerts, MQTT and the copy each have their own, so that a slow one holds up no other."""

import logging
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from skyseam.base.errors import SkyseamError
from skyseam.base.messages import streamed
from skyseam.base.text import iso_time
from skyseam.base.units import DAY_S
from skyseam.device import client, control
from skyseam.device.link.alerts import Alerter
from skyseam.device.link.offsite import copy_offsite
from skyseam.device.link.settings import Settings
from skyseam.device.link.state import LinkState
from skyseam.device.requests import GetPanorama
from skyseam.device.status import Status, gather_status, problem
from skyseam.drivers.protocols import Clock

if TYPE_CHECKING:
    from skyseam.device.link.mqtt import Broker

LOOK_EVERY_S, SEND_EVERY_S, RECONNECT_S = 15.0, 2.0, 2.0
COPY_EVERY_S = 300.0
PICTURE_EVERY_S = 60.0  # at most
COPY_IS_BEHIND = "the off-site copy is over a day behind"

log = logging.getLogger("skyseam")


class Link:
    """Each step does what is due by the clock, and blocks."""

    def __init__(self, folder: Path, settings: Settings, state: LinkState, clock: Clock) -> None:
        self._folder, self._settings, self._state, self._clock = folder, settings, state, clock
        self._alerter = Alerter(settings, state, self._picture)
        self._pictured = 0, -PICTURE_EVERY_S  # the count of captures at the last picture, and its monotonic time
        self._started_utc_s, self.stopping = clock.system_utc_s(), threading.Event()
        self._offsite, self._copy_problem = settings.copy.offsite(state.folder), dict[str, tuple[str, str]]()
        self._copying_since_s: float | None = None  # monotonic
        if self._offsite:
            state.report("copy", "starting")
        self._broker: Broker | None = None
        if settings.mqtt.url:
            from skyseam.device.link import mqtt

            self._broker = mqtt.Broker(settings, state)

    def steps(self) -> list[tuple[Callable[[], None], float]]:
        """Each with the pause after it."""
        steps = [(self.look, LOOK_EVERY_S), (self.send, SEND_EVERY_S)]
        if self._broker:
            steps.append((self.relay, RECONNECT_S))
        return [*steps, (self.copy, COPY_EVERY_S)] if self._offsite else steps

    def look(self) -> None:
        now_s, utc_s = self._clock.monotonic_s(), self._clock.system_utc_s()
        if self._state.kept.destinations:
            if (since_s := self._copying_since_s) is not None and now_s - since_s > DAY_S:
                self._copy_problem = {"copy": (COPY_IS_BEHIND, "It is too slow. Check the network, and copy.kb_s")}
            status = self._status()
            self._alerter.observe(status, self._copy_problem, now_s, status.live.utc_s if status.live else utc_s)
            if self._broker:
                self._broker.publish("status", status.plain())
                captures = status.stored.captures if status.stored else 0
                if captures != self._pictured[0] and now_s - self._pictured[1] >= PICTURE_EVERY_S:
                    self._pictured = captures, now_s
                    if picture := self._picture():
                        self._broker.publish("picture", picture)
        self._state.save(utc_s)

    def send(self) -> None:
        self._alerter.send(self._clock.monotonic_s())
        self._state.save(self._clock.system_utc_s())

    def relay(self) -> None:
        """The daemon's stream to the broker, for as long as the daemon runs."""
        kinds = [streamed()[name] for name in ("health", *self._settings.mqtt.messages)]
        with suppress(SkyseamError):  # the status says that it is away
            for fields in map(client.plain, client.watch(self._folder, *kinds)):
                if self._broker:
                    self._broker.publish(fields["type"], fields)

    def copy(self) -> None:
        """It is a problem once the copy has been behind for a day."""
        if not self._offsite:
            return
        self._copying_since_s = self._clock.monotonic_s()
        result = copy_offsite(self._folder, self._offsite, self._clock.system_utc_s, self.stopping)
        self._copying_since_s = None
        complete = (
            f"complete as of {iso_time(result.complete_utc_s, 'seconds')}"
            if result.complete_utc_s
            else "never complete"
        )
        reason = result.error or ("the day's allowance is spent" if result.allowance_spent else "")
        words = f"{complete}; {result.left_mb:.0f} MB to go: {reason}" if reason else complete
        self._state.report("copy", f"FAILED: {words}" if result.error else words)
        behind_s = self._clock.system_utc_s() - (result.complete_utc_s or self._started_utc_s)
        is_behind = behind_s > DAY_S and (reason or result.complete_utc_s)  # with neither, nothing is stored yet
        self._copy_problem = {"copy": (COPY_IS_BEHIND, f"It was {words}")} if is_behind else {}

    def close(self) -> None:
        if self._broker:
            self._broker.close()
        self._state.save(self._clock.system_utc_s())

    def _status(self) -> Status:
        try:
            return gather_status(self._folder)
        except Exception as error:  # a damaged row can raise anything, and must not end the alerts
            cause = f"the unit's status cannot be read: {self._settings.explain(error)}"
            return Status(str(self._folder), False, [problem("link", cause, "Run: skyseam verify")])

    def _picture(self) -> bytes | None:
        with suppress(SkyseamError):  # a dead daemon has none
            if panorama := control.ask(self._folder, GetPanorama(), control.CAMERA_S):
                return panorama.jpeg
        return None


def run_link(link: Link, settings: Settings) -> None:
    """Until SIGTERM or Ctrl-C."""
    stopping = link.stopping

    def repeat(step: Callable[[], None], pause_s: float) -> None:
        last_failure = None
        while not stopping.is_set():
            try:
                step()
            except Exception as error:  # logged without its traceback, which could quote a secret
                if (failure := settings.explain(error)) != last_failure:
                    log.error("%s failed: %s", step.__name__, last_failure := failure)
            stopping.wait(pause_s)

    for each in (signal.SIGTERM, signal.SIGINT):
        signal.signal(each, lambda *_: stopping.set())
    for step in link.steps():
        threading.Thread(target=repeat, args=step, daemon=True).start()
    stopping.wait()
    link.close()
