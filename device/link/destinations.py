"""Sending one notice through Apprise, and one heartbeat."""

import logging
import urllib.request
from contextlib import suppress
from http.client import HTTPException

from skyseam.base.errors import InputError, SkyseamError
from skyseam.device.link.settings import Settings
from skyseam.device.link.state import Notice
from skyseam.services.extras import needs_extra

TIMEOUT_S = 15.0


class Unreachable(SkyseamError):
    """Its text holds no secret."""


class AlertDestination:
    def __init__(self, settings: Settings, number: int) -> None:
        with needs_extra("link"):
            import apprise
        logging.getLogger("apprise").propagate = False  # it logs the URLs that it is given
        self._settings, self._sender = settings, apprise.Apprise()
        if not self._sender.add(settings.alerts.urls[number - 1]):
            raise InputError(f"alerts.urls: Apprise does not understand URL number {number}")
        self.name = f"alert {number} ({self._sender[0].service_name})"

    def send(self, notice: Notice, picture: bytes | None = None) -> None:
        """A picture that is refused must not hold up the notice, and all those behind it."""
        if picture:
            with suppress(Unreachable):
                return self._notify(notice, picture)
        return self._notify(notice, None)

    def _notify(self, notice: Notice, picture: bytes | None) -> None:
        import apprise
        from apprise.attachment.memory import AttachMemory

        attached = AttachMemory(picture, name="skyline.jpg", mimetype="image/jpeg") if picture else None
        title = f"{self._settings.name}: {notice.title}"
        with apprise.LogCapture(level=logging.WARNING, fmt="%(message)s") as log:  # type: ignore[no-untyped-call]
            if not self._sender.notify(notice.body, title, notice.kind, apprise.NotifyFormat.TEXT, attach=attached):
                raise Unreachable(self._settings.explain(log.getvalue().partition("\n")[0] or "it was refused"))


def alert_destinations(settings: Settings) -> list[AlertDestination]:
    return [AlertDestination(settings, number + 1) for number in range(len(settings.alerts.urls))]


def beat(settings: Settings, url: str) -> None:
    try:
        urllib.request.urlopen(url, timeout=TIMEOUT_S).close()
    except (OSError, HTTPException, ValueError) as error:
        raise Unreachable(settings.explain(error)) from None
