"""Telling systemd how the daemon is doing (sd_notify). Outside systemd every call does nothing."""

import os
import socket
from collections.abc import Mapping
from contextlib import suppress


class Notifier:
    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        address = environment.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self.is_supervised = bool(address)
        timeout_us = environment.get("WATCHDOG_USEC", "")
        is_ours = environment.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        # How often `watchdog` is due; None if nothing is watching.
        self.watchdog_interval_s = int(timeout_us) / 2e6 if timeout_us.isdecimal() and is_ours else None

    def ready(self) -> None:
        self._send("READY=1")

    def watchdog(self) -> None:
        self._send("WATCHDOG=1")

    def status(self, text: str) -> None:
        self._send("STATUS=" + " ".join(text.split())[:500])  # a line break would start another assignment

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        if self._address:
            # A busy or restarting systemd must not stop the recording.
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as connection:
                connection.sendto(message.encode(errors="replace"), socket.MSG_DONTWAIT, self._address)
