"""Each mode is one value: its motion, its cameras and its parts."""

from collections.abc import Callable

from skyseam.base.devices import BANDS
from skyseam.device.config.schema import Config
from skyseam.device.daemon.context import Mode, Part
from skyseam.device.daemon.inputs.board import BoardWatch
from skyseam.device.daemon.inputs.cameras import cameras
from skyseam.device.daemon.inputs.dew import dew
from skyseam.device.daemon.inputs.panel import panel
from skyseam.device.daemon.inputs.receivers import receivers
from skyseam.device.daemon.outputs.nmea import nmea_output
from skyseam.device.daemon.outputs.operator import Operator
from skyseam.device.daemon.outputs.pictures import Pictures
from skyseam.device.daemon.work.bearing import bearing_filter
from skyseam.device.daemon.work.captures import Capturer
from skyseam.device.daemon.work.clock import ClockAndPlace
from skyseam.device.daemon.work.glare import GlareForecast
from skyseam.device.daemon.work.places import Places
from skyseam.device.daemon.work.reboot import reboot
from skyseam.device.daemon.work.route import route
from skyseam.device.daemon.work.schedule import Schedule
from skyseam.device.daemon.work.watches import LensWatch, SwapWatch
from skyseam.device.state import Outing

EVERY_MODE: tuple[Part, ...] = (
    *(ClockAndPlace, LensWatch, SwapWatch),
    *(bearing_filter, BoardWatch, receivers, cameras, Capturer),
    *(nmea_output, panel, dew, Operator, Pictures),
)


def _station(config: Config) -> Mode:
    return Mode("still", _brackets(config), (Schedule, reboot), Outing(30, 500), config.capture.interval_s)


def _flight(config: Config) -> Mode:
    if config.capture.in_flight:
        return Mode("air", _brackets(config), (GlareForecast, Schedule), Outing(1, 500), config.capture.interval_s)
    return Mode("air", {}, (GlareForecast,), Outing(1, 500))


def _route(config: Config) -> Mode:
    brackets = dict.fromkeys((*BANDS, "forward"), config.route.exposures_ms)
    return Mode("ground", brackets, (route, Places), Outing(0.25, 8000))


MODES: dict[str, Callable[[Config], Mode]] = {"station": _station, "flight": _flight, "route": _route}


def mode_of(config: Config) -> Mode:
    return MODES[config.mode](config)


def _brackets(config: Config) -> dict[str, list[float]]:
    return {band: getattr(config.cameras, band).exposures_ms for band in config.bands}
