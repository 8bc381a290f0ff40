"""`skyseam calibrate`."""

import click

from skyseam.device.commands.calibrate.aiming import focus
from skyseam.device.commands.calibrate.geometry import landmark, mirror, register, struts, sun
from skyseam.device.commands.calibrate.guide import guide, show
from skyseam.device.commands.calibrate.sensors import dark, flat, linearity

HELP = """Calibrate the sensors, the mirror and north.

With no step named, it guides you through them. Each step prints its residual, writes a picture to check it by, and
adds its result to one calibration file, which the daemon reads when it starts. Stop the daemon first: it holds the
cameras. Any step can take files in place of the cameras.
"""
EXAMPLES = """\b
Example:
  skyseam calibrate
  skyseam calibrate --simulate --out calibration.npz
  skyseam calibrate sun --data /var/lib/skyseam/data"""


class Steps(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order in which they are done

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names_no_step = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["guide", *args] if names_no_step else args)


calibrate = Steps(
    "calibrate",
    [guide, focus, dark, linearity, flat, mirror, struts, register, sun, landmark, show],
    help=HELP,
    epilog=EXAMPLES,
)
