"""The air at the simulated optics: a day's swing in temperature that reaches the dew point at night, and a heater."""

import math
from collections.abc import Callable

from skyseam.base.errors import DeviceFault
from skyseam.base.humidity import humidity_percent
from skyseam.drivers.sim.faults import Faults

MEAN_C, SWING_C, WARMEST_HOUR = 14.0, 6.0, 15.0  # by local solar time
DEW_POINT_C = 9.0
HEATED_BY_C, LAG_S = 7.0, 900.0


class SimEnclosure:
    """Both the hygrometer and the heater."""

    def __init__(self, true_utc_s: Callable[[], float], longitude_deg: float, faults: Faults) -> None:
        self.heating = False
        self._true_utc_s, self._longitude_deg, self._faults = true_utc_s, longitude_deg, faults
        self._warmed_c, self._updated_s = 0.0, true_utc_s()

    def read(self) -> tuple[float, float]:
        self._advance()
        if self._faults.active("dew", self._updated_s):
            raise DeviceFault("the humidity sensor cannot be read (simulated)", "Check its wires")
        hour = self._updated_s / 3600 + self._longitude_deg / 15
        temperature_c = MEAN_C + SWING_C * math.cos((hour - WARMEST_HOUR) * math.tau / 24) + self._warmed_c
        return temperature_c, humidity_percent(temperature_c, DEW_POINT_C)

    def switch(self, on: bool) -> None:
        self._advance()
        self.heating = on

    def close(self) -> None:
        self.switch(False)

    def _advance(self) -> None:
        before_s, self._updated_s = self._updated_s, self._true_utc_s()
        settles_at_c = HEATED_BY_C if self.heating else 0.0
        self._warmed_c += (settles_at_c - self._warmed_c) * -math.expm1((before_s - self._updated_s) / LAG_S)
