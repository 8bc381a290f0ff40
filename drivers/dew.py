"""A temperature and humidity sensor behind the kernel's IIO or hwmon driver, and a heater on a GPIO pin."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from skyseam.base.errors import DeviceFault, describe
from skyseam.drivers.gpio_panel import claiming_pins
from skyseam.drivers.sysfs import read_text

# Where each kind of driver puts the temperature and the humidity, both in thousandths.
_CHANNELS = (
    ("sys/bus/iio/devices/iio:device*", "in_temp_input", "in_humidityrelative_input"),  # BME280
    ("sys/class/hwmon/hwmon*", "temp1_input", "humidity1_input"),  # SHT3x
)
COLDEST_C, HOTTEST_C = -60.0, 100.0
_CHECK_SENSOR = "Check its wires, and its dtoverlay=i2c-sensor line in /boot/firmware/config.txt, and reboot"


class KernelHygrometer:
    """Device numbers vary between boots, so it is the one that measures humidity. `name` chooses among several."""

    def __init__(self, name: str = "", root: Path = Path("/")) -> None:
        self._name, self._root = name, root

    def read(self) -> tuple[float, float]:
        files = self._files()
        try:
            temperature_c, humidity_percent = (float(file.read_text()) / 1000 for file in files)
        except (OSError, ValueError) as error:
            raise DeviceFault(f"the humidity sensor cannot be read ({describe(error)})", _CHECK_SENSOR) from error
        if not (COLDEST_C < temperature_c < HOTTEST_C and 0 < humidity_percent <= 100):
            cause = f"the humidity sensor reads {temperature_c:.0f} C and {humidity_percent:.0f}%, which cannot be"
            raise DeviceFault(cause, "Dry it, or replace it")
        return temperature_c, humidity_percent

    def _files(self) -> tuple[Path, Path]:
        found = [
            (read_text(folder / "name"), (folder / temperature, folder / humidity))
            for pattern, temperature, humidity in _CHANNELS
            for folder in sorted(self._root.glob(pattern))
            if (folder / humidity).exists()
        ]
        fitting = [files for name, files in found if self._name in ("", name)]
        if len(fitting) == 1:
            return fitting[0]
        if not found:
            raise DeviceFault("no humidity sensor is present (a BMP280 has none)", _CHECK_SENSOR)
        present = ", ".join(name for name, _ in found)
        raise DeviceFault(
            f"it is not clear which humidity sensor to use (present: {present})", "Name one in dew.sensor"
        )


class GpioHeater:
    """A high level heats. It opens only where the kernel will switch it off if this process is killed."""

    def __init__(self, pin: int, root: Path = Path("/")) -> None:
        self._pin, self._root = pin, root
        self._gpio: Any = None

    def switch(self, on: bool) -> None:
        try:
            if self._gpio is None:
                with claiming_pins() as gpio:
                    gpio.setup(self._pin, gpio.OUT, initial=gpio.LOW)
                self._gpio = gpio
            self._require_release_on_exit()  # after the pin is low, in case an earlier process left it high
            self._gpio.output(self._pin, on)
        except Exception as error:
            self.close()
            if isinstance(error, DeviceFault):
                raise
            remedy = "Choose a pin that nothing else holds, and add this user to the gpio group"
            raise DeviceFault(f"the heater's GPIO {self._pin} cannot be used ({describe(error)})", remedy) from error

    def close(self) -> None:
        gpio, self._gpio = self._gpio, None
        if gpio is not None:
            with suppress(Exception):
                gpio.output(self._pin, False)
            with suppress(Exception):
                gpio.cleanup(self._pin)

    def _require_release_on_exit(self) -> None:
        """By default a Pi's kernel goes on driving an output after its process has died."""
        has_rp1 = "bcm2712" in read_text(self._root / "proc/device-tree/compatible")  # a Pi 5 or Compute Module 5
        module = "pinctrl_rp1" if has_rp1 else "pinctrl_bcm2835"
        if read_text(self._root / "sys/module" / module / "parameters/persist_gpio_outputs") != "N":
            raise DeviceFault(
                "the heater is kept off, since the kernel would leave it on after a crash",
                "Add dtparam=strict_gpiod to /boot/firmware/config.txt and reboot. It needs a kernel from May 2024 on",
            )
