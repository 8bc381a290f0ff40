import re
from pathlib import Path

import pytest

from skyseam.base.errors import InputError
from skyseam.device.config import edit
from skyseam.device.config.load import load_config
from skyseam.device.config.locate import data_folder
from skyseam.device.config.schema import Config


@pytest.fixture
def example(tmp_path, cli):
    cli("config", "init", "--out", path := tmp_path / "config.toml")
    return path


def test_the_example_holds_the_defaults_and_shows_every_key(example):
    assert load_config(example) == Config()
    example.write_text(re.sub(r"(?m)^# (\w+ = )", r"\1", example.read_text()))
    assert None not in edit.flatten(load_config(example).plain()).values()
    assert load_config(example).optics.calibration == example.with_name("calibration.npz")


def test_init_never_replaces_a_config(example, cli):
    example.write_text("mode = 'flight'")
    assert "exists" in cli.error("config", "init", "--out", example)
    assert cli.json("config", "check", example)["mode"] == "flight"


def test_every_fault_is_named_at_once_before_anything_is_touched(tmp_path, cli):
    (path := tmp_path / "bad.toml").write_text("mode = 'roof'\n[capture]\ninterval = 5\n[gps.inside]\nbaud = 'fast'\n")
    said = cli.error("run", "--config", path, "--data", tmp_path / "data", "--set", "panel.led_pin=99")
    assert "mode: should be 'station', 'flight' or 'route', not 'roof'" in said
    assert "capture.interval: unknown key. Did you mean interval_s?" in said
    assert "gps.inside.baud: should be a valid integer" in said
    assert "panel.led_pin: should be less than or equal to 27" in said
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("gps.inside.port=/dev/ttyUSB0", "a port of their own"),
        ("cameras.green.id=i2c@88000", "an id of its own"),
        ("panel.led_pin=27", "a pin of their own"),
        ("site.latitude_deg=5", "give both"),
        ("capture.interval_s=nan", "finite"),
        ("capture.interval_s=2,5", "valid number"),
        ("mode.x=1", "mode: should be"),
        ("skyline.method=otsu", "separator file"),
        ("capture", "KEY=VALUE"),
    ],
)
def test_wrong_settings(setting, complaint):
    with pytest.raises(InputError, match=complaint):
        load_config(settings=[setting])


def test_simulate_comes_first_and_then_set():
    config = load_config(simulate=True, settings=["gps.inside.driver=serial", "name=007"], data=Path("x"))
    assert (config.gps.outside.driver, config.gps.inside.driver, config.name) == ("sim", "serial", "007")


def test_status_and_the_daemon_read_paths_alike(tmp_path):
    (path := tmp_path / "c.toml").write_text(
        "storage.data = '~/roof'\ngps.inside = {driver = 'replay', port = 'a.nmea'}"
    )
    assert data_folder(None, path) == load_config(path).storage.data == Path.home() / "roof"
    assert load_config(path).gps.inside.port == str(tmp_path / "a.nmea")


def test_a_file_from_windows_reads_the_same(example):
    example.write_bytes(b"\xef\xbb\xbf" + example.read_bytes().replace(b"\n", b"\r\n"))
    assert load_config(example) == Config()


def test_a_name_in_another_encoding_is_refused_and_not_misread(example):
    example.write_bytes('[storage]\ndata = "/mnt/données"'.encode("cp1252"))
    with pytest.raises(InputError, match="UTF-8"):
        load_config(example)


def test_only_so_many_earlier_versions_are_kept(example):
    for seconds in range(1, 26):
        edit.save(example, edit.with_values(example, {"capture.interval_s": seconds}))
    assert len(edit.earlier_versions(example)) == edit.VERSIONS_KEPT
    for seconds in (24, 23):
        edit.roll_back(example)
        assert load_config(example).capture.interval_s == seconds
