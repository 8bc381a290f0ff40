"""A receiver's pulse per second, as the kernel stamps it."""

from pathlib import Path

from skyseam.base.errors import DeviceFault, describe
from skyseam.drivers.protocols import Clock
from skyseam.drivers.sysfs import read_text

CLOCK_STEP_S = 0.005  # the two clocks are slewed alike, so a larger change between them is a step
SILENT_S = 60.0  # of fixes without a pulse
FIX_LOST_S = 45.0  # a receiver need not pulse without a fix, so a gap between fixes starts that count again


class PpsPulses:
    """`source` is a name under /sys/class/pps, or "auto" for the GPIO pin's, since numbers vary between boots.

    It is asked at each fix, and so can tell that fixes come without pulses.
    """

    def __init__(self, clock: Clock, source: str = "auto", root: Path = Path("/")) -> None:
        self._clock = clock
        self._source = source
        self._sources = root / "sys/class/pps"
        self._utc_ahead_s = self._read_utc_ahead_s()
        self._sequence = 0
        self._last_pulse_s: float | None = None
        self._asked_s = self._silent_since_s = clock.monotonic_s()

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
        has_pulsed, self._sequence = sequence != self._sequence, sequence
        self._require_pulses(has_pulsed)
        return self._last_pulse_s

    def _require_pulses(self, has_pulsed: bool) -> None:
        now_s = self._clock.monotonic_s()
        if has_pulsed or now_s - self._asked_s > FIX_LOST_S:
            self._silent_since_s = now_s
        self._asked_s = now_s
        if now_s - self._silent_since_s > SILENT_S:
            remedy = "Check the wire, and the pin in the pps-gpio line of /boot/firmware/config.txt. Or unset gps.pps"
            raise DeviceFault("the receiver has a fix, but its PPS line does not pulse", remedy)

    def _read_utc_ahead_s(self) -> float:
        return self._clock.system_utc_s() - self._clock.monotonic_s()

    def _folder(self) -> Path:
        named = self._sources / Path(self._source).name
        # A Pi 5's Ethernet clock is a source too, and may take the number that the config names.
        if self._source != "auto" and not read_text(named / "name").startswith("ptp"):
            return named
        for folder in sorted(self._sources.glob("pps*")):
            if read_text(folder / "name").startswith("pps"):  # after the overlay's node, as in pps@12.-1
                return folder
        raise _missing(f"no GPIO source in {self._sources}")


def _missing(reason: str) -> DeviceFault:
    remedy = "Add dtoverlay=pps-gpio,gpiopin=18 to /boot/firmware/config.txt and reboot"
    return DeviceFault(f"the PPS line cannot be read ({reason})", remedy)
