"""From the unit's status, again and again, to one notice as each problem begins and one as it ends."""

from collections.abc import Iterator, Mapping

from skyseam.base.text import iso_time, without_figures
from skyseam.device.link.state import Incident, Notice

BEGUN_AFTER_S = 60.0  # a restart, or a fault that the first retry cures, wakes nobody
ENDED_AFTER_S = 900.0  # a problem that is back sooner is the same one
MOST_CAUSES = 4  # that are told of one problem, such as a disk that is filling and then full


class Incidents:
    def __init__(self, announced: dict[str, Incident]) -> None:
        self._announced = announced
        self._new: dict[str, tuple[Incident, float]] = {}  # with the monotonic time of its first sign
        self._gone: dict[str, tuple[float, float]] = {}  # since when: monotonic, and UTC
        self._causes: dict[str, tuple[str, float]] = {}  # the latest, and the monotonic time since when

    def update(
        self, problems: Mapping[str, tuple[str, str]], is_whole: bool, now_s: float, utc_s: float
    ) -> Iterator[Notice]:
        """`problems` are messages and remedies by part. Unless that list `is_whole`, none is taken to have ended."""
        for part, (message, remedy) in problems.items():
            if part not in self._announced:
                self._new.setdefault(part, (Incident(message, remedy, utc_s), now_s))
            incident = self._announced.get(part) or self._new[part][0]
            if self._gone.pop(part, None):
                incident.times += 1
            if self._is_news(part, incident, cause := without_figures(message), now_s):
                self._new.pop(part, None)
                self._announced[part] = incident
                incident.message, incident.remedy, incident.told = message, remedy, [*incident.told, cause]
                body = f"Since {iso_time(incident.began_utc_s, 'seconds')}. {remedy}"
                yield Notice(_key(part, incident), f"{part}: {message}", body.strip(), "failure")
        for part in sorted({*self._announced, *self._new} - problems.keys()) if is_whole else ():
            gone_s, gone_utc_s = self._gone.setdefault(part, (now_s, utc_s))
            if now_s - gone_s >= (ENDED_AFTER_S if part in self._announced else BEGUN_AFTER_S):
                del self._gone[part]
                self._causes.pop(part, None)
                self._new.pop(part, None)
                if ended := self._announced.pop(part, None):
                    yield _ending(part, ended, gone_utc_s)

    def _is_news(self, part: str, incident: Incident, cause: str, now_s: float) -> bool:
        """A problem that has lasted, or another cause of one that has been told."""
        if part not in self._causes or self._causes[part][0] != cause:
            self._causes[part] = cause, now_s
        since_s = (self._new.get(part) or self._causes[part])[1]
        return now_s - since_s >= BEGUN_AFTER_S and cause not in incident.told and len(incident.told) < MOST_CAUSES


def _ending(part: str, incident: Incident, utc_s: float) -> Notice:
    """It tells the whole story, since it replaces a beginning that could not be sent."""
    span = f"from {iso_time(incident.began_utc_s, 'seconds')} to {iso_time(utc_s, 'seconds')}"
    times = f", {incident.times} times" if incident.times > 1 else ""
    return Notice(
        _key(part, incident), f"{part}: working again", f"It was: {incident.message}, {span}{times}.", "success"
    )


def _key(part: str, incident: Incident) -> str:
    return f"{part} {incident.began_utc_s}"
