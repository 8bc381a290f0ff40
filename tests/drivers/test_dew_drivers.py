"""The humidity sensor and the heater, over files laid out as in sysfs and a stand-in for RPi.GPIO."""

import sys
from types import SimpleNamespace

import pytest
from simulated_gpio import Pins
from simulated_sysfs import put

from skyseam.base.errors import DeviceFault
from skyseam.drivers.dew import GpioHeater, KernelHygrometer

IIO, HWMON = "sys/bus/iio/devices/iio:device1/", "sys/class/hwmon/hwmon3/"
OTHERS = {"sys/class/hwmon/hwmon0/temp1_input": "55000", "sys/bus/iio/devices/iio:device0/in_temp_input": "1000"}
BME280 = {IIO + "name": "bme280", IIO + "in_temp_input": "-3250", IIO + "in_humidityrelative_input": "91503.906250"}
SHT3X = {HWMON + "name": "sht3x", HWMON + "temp1_input": "-3250", HWMON + "humidity1_input": "91504"}


@pytest.mark.parametrize(("files", "name"), [(BME280, ""), (SHT3X, ""), (BME280 | SHT3X, "sht3x")])
def test_the_sensor_is_the_device_that_measures_humidity(tmp_path, files, name):
    put(tmp_path, OTHERS | files)
    assert KernelHygrometer(name, tmp_path).read() == pytest.approx((-3.25, 91.504), abs=1e-3)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no humidity sensor"),
        (BME280 | SHT3X, "bme280, sht3x"),
        (SHT3X | {HWMON + "temp1_input": ""}, "cannot be read"),
        (SHT3X | {HWMON + "temp1_input": "130000"}, "cannot be"),
        (SHT3X | {HWMON + "humidity1_input": "0"}, "cannot be"),
    ],
)
def test_a_doubtful_reading_is_a_fault(tmp_path, files, message):
    put(tmp_path, OTHERS | files)
    with pytest.raises(DeviceFault, match=message):
        KernelHygrometer(root=tmp_path).read()


@pytest.mark.parametrize(
    ("chip", "persists", "is_safe"),
    [
        ("bcm2712", {"rp1": "N", "bcm2835": "Y"}, True),
        ("bcm2712", {"rp1": "Y", "bcm2835": "N"}, False),
        ("bcm2711", {"rp1": "Y", "bcm2835": "N"}, True),
        ("bcm2711", {"bcm2835": "Y"}, False),
        ("bcm2711", {}, False),
    ],
)
def test_the_heater_heats_only_where_a_kill_would_release_its_pin(tmp_path, monkeypatch, chip, persists, is_safe):
    pins = Pins()
    monkeypatch.setitem(sys.modules, "RPi", SimpleNamespace(GPIO=pins))
    put(tmp_path, {"proc/device-tree/compatible": f"raspberrypi,model\0brcm,{chip}\0"})
    put(tmp_path, {f"sys/module/pinctrl_{name}/parameters/persist_gpio_outputs": v for name, v in persists.items()})
    heater = GpioHeater(22, tmp_path)
    if is_safe:
        heater.switch(True)
        assert pins.claimed == {22: True}
        heater.close()
    else:
        with pytest.raises(DeviceFault, match="strict_gpiod"):
            heater.switch(True)
    assert not pins.claimed and pins.left == {22: False}
