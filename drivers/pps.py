"""A receiver's pulse per second, as the kernel stamps it."""

from pathlib import Path

from skyseam.base.errors import DeviceFault, describe
from skyseam.drivers.protocols import Clock

CLOCK_STEP_S = 0.005  # the two clocks are slewed alike, so a larger change between them is a step


class PpsPulses:
    """`source` is a name under /sys/class/pps. Numbers vary between boots, so by default the GPIO source is found."""

    def __init__(self, clock: Clock, source: str = "", root: Path = Path("/")) -> None:
        self._clock = clock
        self._source = source
        self._sources = root / "sys/class/pps"
        self._utc_ahead_s = self._read_utc_ahead_s()
        self._sequence = 0
        self._last_pulse_s: float | None = None

    def last_pulse_s(self) -> float | None:
        try:
            stamp, _, count = (self._folder() / "assert").read_text().partition("#")
            pulse_utc_s, sequence = float(stamp), int(count)
        except (OSError, ValueError) as error:
            raise _missing(describe(error)) from error
        before_s, self._utc_ahead_s = self._utc_ahead_s, self._read_utc_ahead_s()
        # Stamps are on the system clock. If that has stepped, nothing tells on which side of the step a pulse fell.
        if sequence not in (0, self._sequence) and abs(self._utc_ahead_s - before_s) < CLOCK_STEP_S:
            pulse_s = pulse_utc_s - self._utc_ahead_s
            if pulse_s <= self._clock.monotonic_s() + CLOCK_STEP_S:
                self._last_pulse_s = pulse_s
        self._sequence = sequence
        return self._last_pulse_s

    def _read_utc_ahead_s(self) -> float:
        return self._clock.system_utc_s() - self._clock.monotonic_s()

    def _folder(self) -> Path:
        if self._source:
            return self._sources / Path(self._source).name
        # The Ethernet controller's clock (ptp0) and serial ports register sources too.
        for folder in sorted(self._sources.glob("pps*")):
            if (folder / "name").read_text().startswith("pps"):
                return folder
        raise _missing(f"no GPIO source in {self._sources}")


def _missing(reason: str) -> DeviceFault:
    remedy = "Add dtoverlay=pps-gpio,gpiopin=18 to /boot/firmware/config.txt and reboot"
    return DeviceFault(f"the PPS line cannot be read ({reason})", remedy)
