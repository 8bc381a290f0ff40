"""The Magnus formula over water, with Sonntag's constants, which hold from -45 to 60 C."""

import math

_SLOPE, _OFFSET_C = 17.62, 243.12


def dew_point_c(temperature_c: float, humidity_percent: float) -> float:
    log_pressure = math.log(humidity_percent / 100) + _log_saturation(temperature_c)
    return _OFFSET_C * log_pressure / (_SLOPE - log_pressure)


def humidity_percent(temperature_c: float, dew_point_c: float) -> float:
    return 100 * math.exp(min(_log_saturation(dew_point_c) - _log_saturation(temperature_c), 0))


def _log_saturation(temperature_c: float) -> float:
    """The saturation vapour pressure, relative to that at 0 C."""
    return _SLOPE * temperature_c / (_OFFSET_C + temperature_c)
