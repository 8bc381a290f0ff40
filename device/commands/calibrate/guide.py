"""All the steps in turn, and what a calibration holds."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from skyseam.base.errors import InputError, SkyseamError
from skyseam.base.text import printable
from skyseam.device.commands.calibrate.aiming import watch_focus
from skyseam.device.commands.calibrate.session import Session, out_option
from skyseam.device.commands.common import EXISTING_FILE, Summary, command, summary_lines
from skyseam.device.commands.options import rig_options
from skyseam.device.config.schema import Config
from skyseam.services.calibrate import steps
from skyseam.services.optics import Calibration

INSTRUCTIONS = {
    "focus": "Uncover the view. Turn each lens until its score peaks, then press Ctrl-C.",
    "dark": "Cap each lens, so that no light gets in.",
    "linearity": "Take the caps off. The scene should be still and the daylight steady.",
    "flat": "Put a diffuser that passes the camera's band over the whole view, and shade it from the sun.",
    "mirror": "Take the diffuser off, fix the rig where it will stay, and step away.",
    "lens": "Take the diffuser off, fix the camera level where it will stay, and step away.",
    "struts": "Leave it as it is.",
    "register": "Leave it as it is.",
}
NEXT = (
    "Azimuths are relative until north is known. Record a sunny day and run `skyseam calibrate sun`, "
    "or run `skyseam calibrate landmark` now."
)


def _closing_lines(summary: Summary) -> list[str]:
    """Each step has printed its own findings by now."""
    return ["", *summary_lines({key: value for key, value in summary.items() if key not in INSTRUCTIONS})]


@command("skyseam calibrate\nskyseam calibrate --simulate --out calibration.npz", lines=_closing_lines)
@out_option
@rig_options
def guide(config: Config, out: Path | None) -> Summary:
    """Every step that needs the cameras, in turn.

    Each is saved as soon as it is done, and may be skipped or tried again. The simulated rig needs no answers.
    """
    session = Session(config, out)
    session.load()  # a damaged file should stop this before anyone has climbed to the roof
    summary: Summary = {}
    failed = []
    with session.sources() as sources:

        def take(name: str) -> Summary:
            if name == "focus":
                return watch_focus(session, sources, 1 if session.simulated else None)
            return session.keep(name, getattr(steps, name)(session.load(), sources))

        skipped = {"mirror", "struts"} if session.load().lens else {"lens"}
        names = [name for name in INSTRUCTIONS if name not in skipped and (name != "register" or len(sources) == 2)]
        for number, name in enumerate(names, 1):
            click.echo(f"\nStep {number} of {len(names)}: {name}. {INSTRUCTIONS[name]}", err=True)
            try:
                if findings := _attempt(partial(take, name), asks=not session.simulated):
                    summary[name] = findings
            except SkyseamError as error:
                failed.append(f"{name}: {error}")
    calibration = session.load()
    summary |= {"id": calibration.id, "wrote": [session.path]} if session.path.exists() else {}
    return summary | {"notes": [] if calibration.north_known else [NEXT], "failed": failed}


def _attempt(take: Callable[[], Summary], asks: bool) -> Summary | None:
    """None if the step is skipped. Its error is raised once the user gives up on it."""
    if asks and not click.confirm("Ready? (n skips this step)", default=True, err=True):
        return None
    while True:
        try:
            findings = take()
        except SkyseamError as error:
            click.echo(f"  {printable(str(error))}", err=True)
            if not (asks and click.confirm("Try again?", default=True, err=True)):
                raise
        else:
            shown = {key: value for key, value in findings.items() if key != "id"}
            click.echo(printable("\n".join(summary_lines(shown, "  "))), err=True)
            return findings


@command("skyseam calibrate show calibration.npz")
@click.argument("path", metavar="[FILE]", type=EXISTING_FILE, required=False)
@rig_options
def show(config: Config, path: Path | None) -> Summary:
    """What a calibration holds; by default the daemon's."""
    if not (path := path or config.calibration_file).exists():
        raise InputError(f"{path}: there is no calibration yet. Run `skyseam calibrate`")
    calibration = Calibration.load(path)
    cameras = {
        band: {
            "camera": camera.camera_id,
            "size": f"{camera.width}x{camera.height}",
            "black_level": camera.sensor.black_level,
            "white_level": camera.sensor.white_level,
            "bad_pixels": len(camera.sensor.bad_pixels()),
            "flat_field": camera.sensor.log_flat is not None,
        }
        for band, camera in calibration.cameras.items()
    }
    return {
        "id": calibration.id,
        **cameras,
        "mirror": calibration.mirror and steps.describe_mirror(calibration.mirror),
        "strut_mask": calibration.struts is not None,
        "registration": calibration.registration and vars(calibration.registration),
        "azimuths": "true" if calibration.north_known else "relative",
        "attitude": calibration.attitude and vars(calibration.attitude),
        "residuals": dict(calibration.residuals),
    }
