"""The steps that measure where things lie: the mirror, its struts, the green sensor and north."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from skyseam.device.commands.calibrate.session import Session, out_option, picture_option, step_options
from skyseam.device.commands.common import EXISTING_FILE, Summary, command, progress
from skyseam.device.commands.options import rig_options, site_option, time_options
from skyseam.device.config.schema import Config
from skyseam.services.calibrate import FileSource, listed_shots, sight_sun, steps, stored_shots, stored_view
from skyseam.services.files import TimeHints, is_data_folder, read_mask, save_figure
from skyseam.services.optics import Circle
from skyseam.services.recording import DataFolder

ELEVATION = click.FloatRange(-80, 80)


@command("skyseam calibrate mirror\nskyseam calibrate mirror --uv ring.png --elevations -30 45 --out calibration.npz")
@click.option(
    "--elevations",
    type=(ELEVATION, ELEVATION),
    metavar="BOTTOM TOP",
    help="Of the rims, in degrees; -20 45 if never given.",
)
@click.option("--eccentricity", type=click.FloatRange(1, 100), help="From the maker; by default what the rims imply.")
@click.option("--sky", type=click.Choice(["outside", "inside"]), help="Which rim is the upper; by default as it looks.")
@click.option(
    "--handedness",
    type=click.Choice(["clockwise", "anticlockwise"]),
    help="How azimuth runs in the UV image. The sun or two landmarks settle it.",
)
@step_options
def mirror(
    session: Session,
    elevations: tuple[float, float] | None,
    eccentricity: float | None,
    sky: str | None,
    handedness: str | None,
) -> Summary:
    """The ring's centre and radii, from one daylight frame."""
    stated: dict[str, Any] = {
        **dict(zip(("bottom_deg", "top_deg"), elevations or (), strict=False)),
        **({"eccentricity": eccentricity} if eccentricity else {}),
        **({"sky_outside": sky == "outside"} if sky else {}),
        **({"clockwise": handedness == "clockwise"} if handedness else {}),
    }
    return session.run("mirror", partial(steps.mirror, **stated), ["uv"])


@command("skyseam calibrate lens\nskyseam calibrate lens --set optics.lens=equisolid --circle 1014 760 905")
@click.option(
    "--circle", type=(float, float, float), metavar="X Y RADIUS", help="If its rim is dark or outside the frame."
)
@step_options
def lens(session: Session, circle: Circle | None) -> Summary:
    """A fisheye's image circle, from one daylight frame. The config's optics.lens names the lens."""
    return session.run("lens", partial(steps.lens, circle=circle), ["uv"])


@command("skyseam calibrate struts\nskyseam calibrate struts --mask painted.png")
@click.option("--mask", type=EXISTING_FILE, help="Your own, of the UV sensor's size: white on what is to be ignored.")
@step_options
def struts(session: Session, mask: Path | None) -> Summary:
    """The parts of the view that the rig itself blocks."""
    return session.run("struts", partial(steps.struts, painted=read_mask(mask) if mask else None), ["uv"])


@command("skyseam calibrate register\nskyseam calibrate register --uv uv.tif --green green.tif --out calibration.npz")
@step_options
def register(session: Session) -> Summary:
    """Green to UV: flip, rotation, scale and shift.

    Any daylight scene with some detail will do.
    """
    return session.run("register", steps.register)


@command("skyseam calibrate landmark --data data\nskyseam calibrate landmark --mark 212 40 63.5 --mark 330 171 158")
@click.option(
    "--mark",
    "marks",
    type=(float, float, click.FloatRange(0, 360)),
    metavar="X Y AZIMUTH",
    multiple=True,
    help="A landmark's pixel in the sensor's image, and its azimuth from true north.",
)
@step_options
def landmark(session: Session, marks: tuple[tuple[float, float, float], ...]) -> Summary:
    """North, from the azimuths of landmarks.

    With --data it uses that folder's last sound capture, and needs no camera. Without --mark it only writes the
    picture to read their pixels from. Take azimuths from a map: a compass is off by the magnetic declination. This does
    not measure tilt.
    """
    take = partial(steps.landmarks, marks=np.array(marks)) if marks else steps.look
    data, stored, simulated = click.get_current_context().params.get("data"), None, {}
    if data and is_data_folder(data) and not session.files:
        with DataFolder(data) as folder:
            stored = stored_view(folder, session.load())
    if stored:
        step, simulated = take(stored[1], {"uv": stored[0]}), {"simulated": True} if stored[0].capture.simulated else {}
    else:
        with session.sources(["uv"]) as sources:
            step = take(session.load(), sources)
    if marks:
        return session.keep("landmark", replace(step, findings=step.findings | simulated))
    save_figure(step.picture, picture := session.picture_path("landmark"))
    return {"wrote": [picture], "notes": ["Read the landmarks' pixels off this picture, and give each with --mark."]}


@command(
    "skyseam calibrate sun --data data\nskyseam calibrate sun --images day.csv --site 52.04 8.49 --out calibration.npz"
)
@click.option("--images", type=EXISTING_FILE, help="A table of file and time, in place of the data folder.")
@site_option
@time_options
@out_option
@picture_option
@rig_options
def sun(
    config: Config,
    out: Path | None,
    picture: Path | None,
    images: Path | None,
    site: tuple[float, float] | None,
    hints: TimeHints,
) -> Summary:
    """North, tilt and handedness, from the sun's path.

    Let the daemon record a day with some hours of sun in view, then run this on its data folder. The
    daemon may keep running, and uses the result from its next capture.
    """
    session = Session(config, out, picture)
    watch = partial(progress, unit="captures")
    if images:
        if site is None:
            raise click.UsageError("--images needs --site LAT LON")
        session = replace(session, files={"uv": FileSource("uv", images)})
        known = session.load()
        shots = listed_shots(images, site, hints, steps.sensor_of(known, "uv"))
        return session.keep("sun", steps.sun(sight_sun(shots, known, watch)))
    with DataFolder(config.storage.data) as folder:
        step = steps.sun(sight_sun(*stored_shots(folder, site, session.load()), watch))
        marks = {"simulated": True} if any(capture.simulated for capture in folder.captures()) else {}
    return session.keep("sun", replace(step, findings=step.findings | marks))
