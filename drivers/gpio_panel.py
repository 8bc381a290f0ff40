"""The status LED and the button, on RPi.GPIO or on rpi-lgpio, which provides the same module."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from skyseam.base.errors import DeviceFault, describe

POLL_S = 0.02  # longer than a contact bounces
_CLAIMING = threading.Lock()


@contextmanager
def claiming_pins() -> Iterator[Any]:
    """RPi.GPIO with BCM numbers, for one thread at a time: two could each open the chip, and lose one's pins."""
    try:
        from RPi import GPIO
    except Exception as error:
        remedy = "On a Pi, install python3-rpi-lgpio with apt, and work in a folder that this user can write to"
        raise DeviceFault(f"RPi.GPIO cannot be imported ({describe(error)})", remedy) from error
    with _CLAIMING:
        GPIO.setmode(GPIO.BCM)
        yield GPIO


class GpioPanel:
    """Pins have BCM numbers. The LED is lit by a high level; the button connects its pin to ground.

    The button is polled. RPi.GPIO's edge detection fails on kernel 6.6, and its debounce can swallow a release,
    which would turn a short press into the long one that powers off.
    """

    def __init__(self, led_pin: int, button_pin: int) -> None:
        self._led_pin = led_pin
        self._button_pin = button_pin
        self._gpio: Any = None
        self._poller: threading.Thread | None = None
        self._closing = threading.Event()
        self._button_error: Exception | None = None

    def open(self, on_button: Callable[[bool], None]) -> None:
        self.close()
        try:
            with claiming_pins() as gpio:
                self._gpio = gpio
                gpio.setup(self._led_pin, gpio.OUT, initial=gpio.LOW)
                gpio.setup(self._button_pin, gpio.IN, pull_up_down=gpio.PUD_UP)
        except DeviceFault:
            raise
        except Exception as error:
            self.close()
            raise self._fault(error) from error
        self._closing.clear()
        self._button_error = None
        self._poller = threading.Thread(target=self._poll, args=(on_button,), name="button", daemon=True)
        self._poller.start()

    def set_led(self, lit: bool) -> None:
        if self._gpio is None:
            raise DeviceFault("the panel is not open", "Restart it")
        if self._button_error:
            raise self._fault(self._button_error)
        try:
            self._gpio.output(self._led_pin, lit)
        except Exception as error:
            raise self._fault(error) from error

    def close(self) -> None:
        self._closing.set()
        poller, self._poller = self._poller, None
        if poller is not None:
            poller.join()
        gpio, self._gpio = self._gpio, None
        if gpio is not None:
            for pin in (self._led_pin, self._button_pin):
                with suppress(Exception):
                    gpio.cleanup(pin)

    def _poll(self, on_button: Callable[[bool], None]) -> None:
        # A pin that is low from the start is a wiring fault, and must not power the unit off at every boot.
        was_released = reported = previous = False
        try:
            while not self._closing.wait(POLL_S):
                pressed = not self._gpio.input(self._button_pin)
                was_released = was_released or not pressed
                if was_released and pressed == previous != reported:
                    reported = pressed
                    on_button(pressed)
                previous = pressed
        except Exception as error:
            self._button_error = error

    def _fault(self, error: Exception) -> DeviceFault:
        return DeviceFault(
            f"GPIO {self._led_pin} and {self._button_pin} cannot be used ({describe(error)})",
            "Choose pins that nothing else holds, and add this user to the gpio group. A Pi 5 needs python3-rpi-lgpio",
        )
