"""Recording the dew point, and heating the optics to keep them above it."""

import asyncio
from functools import partial

from skyseam.base.errors import DeviceFault
from skyseam.base.humidity import dew_point_c
from skyseam.base.messages import Weather
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.inputs.probe import Probe
from skyseam.drivers.protocols import Heater

EVERY_S = 60.0
HYSTERESIS_C = 2.0
NEVER_ABOVE_C = 40.0  # a soaked sensor reads 100% however warm it gets


def dew(context: Context) -> None:
    if hygrometer := context.devices.hygrometer:
        context.supervisor.start("dew", partial(_run, context, Probe(hygrometer.read)))
    elif context.devices.heater:
        context.events.hold("heater", "the heater is off, since it has no sensor", 'Set dew.driver to "kernel"')


async def _run(context: Context, sensor: Probe[tuple[float, float]]) -> None:
    heater, is_on = context.devices.heater, False
    try:
        while True:
            context.supervisor.expect("dew", 3 * EVERY_S)
            try:
                temperature_c, humidity_percent = await sensor.read()
            except TimeoutError:
                raise DeviceFault("the humidity sensor hangs", "Check its wires, and reboot") from None
            dew_c = dew_point_c(temperature_c, humidity_percent)
            if heater:
                margin_c = context.config.dew.margin_c + (HYSTERESIS_C if is_on else 0)
                is_on = _switch(context, heater, temperature_c < min(dew_c + margin_c, NEVER_ABOVE_C))
            context.publish(Weather(temperature_c, humidity_percent, dew_c, is_on if heater else None))
            context.events.clear("dew")
            await asyncio.sleep(EVERY_S)
    finally:
        if heater:
            heater.close()


def _switch(context: Context, heater: Heater, on: bool) -> bool:
    """Whether it is now on. Not in a thread, where it could switch on after the task has closed it."""
    try:
        heater.switch(on)
    except DeviceFault as fault:
        context.events.hold("heater", fault.cause, fault.remedy)
        return False
    context.events.clear("heater")
    return on
