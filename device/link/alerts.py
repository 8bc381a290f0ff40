"""Alerts, the daily summary and the heartbeat. What cannot be sent is held, across restarts too."""

import math
from collections.abc import Callable

from skyseam.base.units import DAY_S
from skyseam.device.link.destinations import Unreachable, alert_destinations, beat
from skyseam.device.link.incidents import Incidents
from skyseam.device.link.settings import Settings
from skyseam.device.link.state import LinkState, Notice
from skyseam.device.status import Status
from skyseam.device.wording import status_lines

MOST_HELD = 100  # for each destination
MOST_SENT_AT_ONCE = 5
RETRY_S, HEARTBEAT_S = 120.0, 300.0
ROOM_AGAIN = 1.25  # times the days that raised the warning
DROPPED = Notice("dropped", "older alerts were dropped", "Too many were held. See: skyseam export events", "failure")


class Alerter:
    def __init__(self, settings: Settings, state: LinkState, picture: Callable[[], bytes | None]) -> None:
        self._settings, self._state, self._picture = settings, state, picture
        self._destinations, self._incidents = alert_destinations(settings), Incidents(state.kept.incidents)
        self._due_s: dict[str, float] = {}  # the next try at each destination
        state.kept.held = {each.name: state.kept.held.get(each.name, []) for each in self._destinations}
        self._observed_s = -math.inf
        for each in self._destinations:
            state.report(each.name, "nothing sent yet")
        if settings.alerts.heartbeat_url:
            state.report("heartbeat", "nothing sent yet")

    def observe(self, status: Status, own_problems: dict[str, tuple[str, str]], now_s: float, utc_s: float) -> None:
        problems = {each.part: (each.message, each.remedy) for each in reversed(status.problems)} | own_problems
        with self._state.lock:
            warning_days = self._settings.alerts.disk_days * (
                ROOM_AGAIN if "space" in self._state.kept.incidents else 1
            )
            if status.days_left is not None and status.days_left < warning_days:
                problems.setdefault("space", (f"room for {status.days_left:.1f} more days", "Collect the data"))
            for notice in self._incidents.update(problems, status.live is not None, now_s, utc_s):
                self._hold(notice)
            self._summarise(status, utc_s)
        self._observed_s = now_s

    def send(self, now_s: float) -> None:
        """It blocks for as long as the network does."""
        for destination in self._destinations:
            held = self._state.kept.held[destination.name]
            if held and now_s >= self._due_s.get(destination.name, -math.inf):
                try:
                    for notice in held[:MOST_SENT_AT_ONCE]:
                        destination.send(notice, self._picture() if notice.has_picture else None)
                        with self._state.lock:
                            held[:] = [each for each in held if each is not notice]
                    self._state.report(destination.name, "ok")
                except Unreachable as failure:
                    self._due_s[destination.name] = now_s + RETRY_S
                    self._state.report(destination.name, f"FAILED: {failure}")
        # A link that cannot see the unit, as when the disk hangs, must not vouch for it.
        url = self._settings.alerts.heartbeat_url if now_s - self._observed_s < HEARTBEAT_S else None
        if url and now_s >= self._due_s.get("heartbeat", -math.inf):
            self._due_s["heartbeat"] = now_s + HEARTBEAT_S
            try:
                beat(self._settings, url)
                self._state.report("heartbeat", "ok")
            except Unreachable as failure:
                self._state.report("heartbeat", f"FAILED: {failure}")

    def _summarise(self, status: Status, utc_s: float) -> None:
        alerts, kept = self._settings.alerts, self._state.kept
        if alerts.summary_hour_utc is None:
            return
        day = int((utc_s - 3600 * alerts.summary_hour_utc) // DAY_S)
        if kept.summarised_day and day > kept.summarised_day:
            body = "\n".join(status_lines(status))
            self._hold(Notice("summary", "daily summary", body, "info", alerts.summary_picture))
        kept.summarised_day = day

    def _hold(self, notice: Notice) -> None:
        for held in self._state.kept.held.values():
            held[:] = [*(each for each in held if each.key != notice.key), notice]
            if len(held) > MOST_HELD:
                held[:] = [DROPPED, *held[1 - MOST_HELD :]]
