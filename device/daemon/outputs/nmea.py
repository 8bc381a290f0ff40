"""The live bearing as NMEA, for survey software."""

from skyseam.base.messages import Bearing
from skyseam.device.daemon.context import Context
from skyseam.services.bearing import bearing_sentences


def nmea_output(context: Context) -> None:
    """A line that is not keeping up gets the newest bearing when it is free, and never half of one."""
    if not (link := context.devices.output):
        return
    bearings = context.bus.inbox(Bearing, 1)

    async def run() -> None:
        try:
            await link.open(context.config.gps.output.baud)
            context.events.clear("output")
            unsent = b""
            while True:
                (newest,) = await bearings.take()
                unsent = unsent[link.write(unsent) :] if unsent else b""
                if not unsent:
                    unsent = bearing_sentences(newest)
                    sent = link.write(unsent)
                    unsent = unsent[sent:] if sent else b""
        finally:
            link.close()

    context.supervisor.start("output", run)
