import json
import queue
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from skyseam.device.link.settings import Settings, load_settings

pytest.importorskip("apprise")
mqtt = pytest.importorskip("paho.mqtt.client")

SKYSEAM = Path(sys.executable).with_name("skyseam")
PATIENCE_S = 120
MORNING = "sim.start=2026-06-21T10:01:00Z"


def broker_settings(broker, password="hunter%402go", trusted=True):
    authority = f'ca_file = "{broker.certificate}"' if trusted else ""
    return f'[mqtt]\nurl = "mqtts://unit:{password}@127.0.0.1:{broker.port}"\nmessages = ["bearing"]\n{authority}\n'


@contextmanager
def subscribed(broker):
    """Gives a function that waits for a topic's next payload that `holds`."""
    client, arrived, seen = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2), queue.Queue(), {}
    client.tls_set(str(broker.certificate))
    client.username_pw_set("unit", "hunter@2go")
    client.on_connect = lambda *_: client.subscribe("#")
    client.on_message = lambda client, userdata, message: arrived.put(message)
    client.connect("127.0.0.1", broker.port)
    client.loop_start()

    def latest(topic, holds=bool):
        while topic not in seen or not holds(seen[topic].payload):
            message = arrived.get(timeout=PATIENCE_S)
            seen[message.topic] = message
        return seen[topic]

    try:
        yield latest
    finally:
        client.disconnect()
        client.loop_stop()


@contextmanager
def started(*arguments):
    with subprocess.Popen([SKYSEAM, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_mqtt_outlasts_the_brokers_restart_and_leaves_a_will(tmp_path, mosquitto, settings_file):
    data, file = tmp_path / "data", settings_file(broker_settings(mosquitto))
    with (
        started("link", "--data", data, "--settings", file, "--state", tmp_path / "state") as link,
        started("run", "--simulate", "--data", data, "--set", "capture.interval_s=2", "--set", MORNING),
    ):
        with subscribed(mosquitto) as latest:
            assert json.loads(latest("skyseam/roof/bearing").payload)["lat"] == pytest.approx(52.04, abs=0.1)
            assert latest("skyseam/roof/picture").payload.startswith(b"\xff\xd8")
            assert "problems" in json.loads(latest("skyseam/roof/status").payload)
        mosquitto.stop()
        mosquitto.start()
        with subscribed(mosquitto) as latest:
            latest("skyseam/roof/status")
            latest("skyseam/roof/link", b"online".__eq__)
            link.kill()
            latest("skyseam/roof/link", b"offline".__eq__)
    with subscribed(mosquitto) as latest:
        assert all(latest(f"skyseam/roof/{topic}").retain for topic in ("status", "bearing", "link"))
        entity = json.loads(latest("homeassistant/binary_sensor/skyseam_roof/problem/config").payload)
        assert entity["state_topic"].replace("~", entity["~"]) == "skyseam/roof/status"


def test_each_destination_is_tried_and_a_failure_names_no_secret(tmp_path, cli, mosquitto, desk, settings_file):
    def tried(text, status):
        result = cli("link", "test", "--data", tmp_path / "data", "--settings", settings_file(text), status=status)
        assert not any(secret in result.output for secret in ("hunter", "t0ken"))
        return result.output

    alerts = f'[alerts]\nurls = ["json://{desk.address}/t0ken"]\nheartbeat_url = "http://{desk.address}/t0ken"\n'
    assert "alert 1 (JSON), heartbeat, mqtt" in tried(alerts + broker_settings(mosquitto), 0)
    assert ([each["title"] for each in desk.alerts], desk.beats) == (["roof: a test"], ["/t0ken"])
    desk.is_down = True
    said = tried(alerts + broker_settings(mosquitto, "hunter3"), 1)
    assert all(words in said for words in ("alert 1 (JSON): ", "heartbeat: ", "mqtt: the broker refused: Not auth"))
    assert "certificate verify failed" in tried(broker_settings(mosquitto, trusted=False), 1)
    assert "URL number 1" in tried('[alerts]\nurls = ["nonsense://t0ken"]', 1)
    assert "mqtt.url" in tried('[mqtt]\nurl = "mqtt://unit:hunter/2@127.0.0.1"', 1)
    assert "names no destination" in tried("", 1)


def test_the_example_file_names_no_destination_and_must_stay_private(tmp_path, cli):
    cli("link", "init", "--out", file := tmp_path / "link.toml")
    assert load_settings(file, tmp_path / "data") == Settings()
    assert "outside" in cli.error("link", "test", "--data", tmp_path, "--settings", file)
    file.chmod(0o640)
    assert "chmod 600" in cli.error("link", "--data", tmp_path / "data", "--settings", file, "--state", tmp_path)
    assert "chmod 600" in cli("link", "status", "--state", tmp_path).stdout
