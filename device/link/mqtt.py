"""Publishing to an MQTT broker. It subscribes to nothing, so no command can come in."""

import secrets
import threading
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec

from skyseam.base.errors import InputError
from skyseam.device.link.destinations import TIMEOUT_S, Unreachable
from skyseam.device.link.discovery import announcements
from skyseam.device.link.settings import Settings
from skyseam.device.link.state import LinkState
from skyseam.services.extras import needs_extra

with needs_extra("link"):
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion

KEEPALIVE_S, LONGEST_RETRY_S = 60, 60


class Broker:
    """Every topic is retained, and its last value is sent again after each reconnection. Nothing else is queued."""

    def __init__(self, settings: Settings, state: LinkState) -> None:
        self._settings, self._state, self._root = settings, state, f"skyseam/{settings.name}"
        self._last: dict[str, bytes] = {f"{self._root}/link": b"online"}
        self._lock = threading.Lock()
        if prefix := settings.mqtt.discovery_prefix:
            entities = announcements(prefix, settings.name, self._root)
            self._last |= {topic: msgspec.json.encode(config) for topic, config in entities}
        self._client, address = _client(settings)
        self._client.will_set(f"{self._root}/link", "offline", retain=True)
        self._client.on_connect = self._on_connect
        self._client.on_connect_fail = lambda *_: state.report("mqtt", "FAILED: no connection. Try: skyseam link test")
        self._client.reconnect_delay_set(1, LONGEST_RETRY_S)
        state.report("mqtt", "connecting")
        self._client.connect_async(*address, KEEPALIVE_S)
        self._client.loop_start()

    def publish(self, topic: str, content: bytes | dict[str, Any]) -> None:
        payload = content if isinstance(content, bytes) else msgspec.json.encode(content)
        with self._lock:
            self._last[f"{self._root}/{topic}"] = payload
            if self._client.is_connected():
                self._client.publish(f"{self._root}/{topic}", payload, retain=True)

    def close(self) -> None:
        self.publish("link", b"offline")  # a clean disconnection sends no will
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, client: Client, userdata: Any, flags: Any, reason: Any, properties: Any) -> None:
        self._state.report("mqtt", f"FAILED: {reason}" if reason.is_failure else "ok")
        with self._lock:
            for topic, payload in () if reason.is_failure else self._last.items():
                client.publish(topic, payload, retain=True)


def try_broker(settings: Settings) -> None:
    client, address = _client(settings)
    reasons: list[Any] = []
    answered = threading.Event()

    def on_connect(client: Client, userdata: Any, flags: Any, reason: Any, properties: Any) -> None:
        reasons.append(reason)
        answered.set()

    client.on_connect = on_connect
    try:
        client.connect(*address)
        client.loop_start()
        if not answered.wait(TIMEOUT_S):
            raise Unreachable("the broker does not answer. Check the port, and mqtt:// against mqtts://")
        if reasons[0].is_failure:
            raise Unreachable(f"the broker refused: {reasons[0]}")
        sent = client.publish(f"skyseam/{settings.name}/test", "test", qos=1)
        sent.wait_for_publish(TIMEOUT_S)
        if not sent.is_published():
            raise Unreachable("the broker did not take a message")
    except (OSError, ValueError, RuntimeError) as error:
        raise Unreachable(settings.explain(error)) from None
    finally:
        client.disconnect()
        client.loop_stop()


def _client(settings: Settings) -> tuple[Client, tuple[str, int]]:
    url = urlsplit(settings.mqtt.url or "")
    client = Client(CallbackAPIVersion.VERSION2, f"skyseam-{secrets.token_hex(6)}")
    if url.username:
        client.username_pw_set(unquote(url.username), unquote(url.password) if url.password else None)
    try:
        if url.scheme == "mqtts":
            client.tls_set(settings.mqtt.ca_file)
        return client, (url.hostname or "", url.port or (8883 if url.scheme == "mqtts" else 1883))
    except (OSError, ValueError) as error:
        raise InputError(f"mqtt.url or mqtt.ca_file cannot be used: {settings.explain(error)}") from None
