"""The `skyseam` command. A command's module is imported only when it runs, since a Pi is slow to import."""

import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from skyseam.base.errors import SkyseamError, describe
from skyseam.base.text import printable
from skyseam.services.files import MAX_IMAGE_PIXELS

SECTIONS = {
    "The instrument": {
        "demo": "Run a simulated day and flight, and draw the results.",
        "run": "Run the daemon.",
        "status": "Say how a unit is doing, worst first.",
        "check": "Give a go or no-go before a deployment or a flight.",
        "watch": "Print the daemon's messages as they happen.",
        "link": "Send status, alerts and a copy of the data away from the unit.",
        "console": "Serve the diagnostic console.",
        "web": "Serve the live page, for a phone.",
        "calibrate": "Calibrate the sensors, the mirror and north.",
        "config": "Write or check a config file.",
        "units": "Write the systemd units.",
    },
    "A data folder": {
        "verify": "Check every stored file against its checksum.",
        "repair": "Rebuild a damaged or missing catalogue.",
        "collect": "Copy it with checksums, even while it is being recorded.",
        "export": "Write bearings, skylines, events and more as CSV.",
        "report": "Write one HTML page about a deployment or a flight.",
        "horizon": "Give the horizon and sun hours of a photo or a station.",
        "reprocess": "Extract stored captures' skylines again.",
        "study": "Compare sky and ground separators on labelled images.",
    },
    "Any images and tracks": {
        "fuse": "Fuse an exposure bracket into log irradiance.",
        "skyline": "Find the sky in images.",
        "encoder": "Fetch the scene encoder, for photos and trails.",
        "track": "List the valid fixes of a GPS log.",
        "align": "Align two receivers into course and heading.",
        "glare": "Foresee, recognise and plan around sun glare.",
        "survey": "Turn a flight and its photos into a GeoPackage.",
        "places": "Recognise places and close loops.",
        "trail": "Follow a trail through frames or a video.",
    },
}


class Skyseam(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for commands in SECTIONS.values() for name in commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(import_module(f"skyseam.device.commands.{cmd_name}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:9}", summary) for name, summary in commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (SkyseamError, OSError) as error:
            raise click.ClickException(printable(describe(error))) from error
        except UnicodeEncodeError as error:
            raise click.ClickException(f"this locale cannot spell {error.object!a}. Set PYTHONUTF8=1") from error
        except MemoryError as error:
            raise click.ClickException("out of memory. Split the input, or use a larger machine") from error


@click.group(cls=Skyseam, epilog="Example: skyseam demo", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="skyseam")
def skyseam() -> None:
    """UV skylines, GPS bearings, sun glare, places and trails."""
    if not gc.isenabled():  # the command has now been imported
        gc.freeze()
        gc.enable()


def main() -> None:
    # OpenCV reads these when it is imported. Its own warnings would only repeat ours.
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_IMAGE_PIXELS))
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    # Our matrices are small. On a busy machine, BLAS threads that spin for each other are many times slower than one.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Modules live to the end, so looking for garbage among them, while importing and at exit, only costs time.
    gc.disable()
    gc.freeze()
    sys.exit(skyseam())
