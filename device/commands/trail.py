"""`skyseam trail`"""

from pathlib import Path

import click

from skyseam.device.commands.common import EXISTING, EXISTING_FOLDER, NEW_FOLDER, Summary, command, progress
from skyseam.device.commands.options import worker_options
from skyseam.drivers.errors import InputError
from skyseam.services.batch import Workers
from skyseam.services.trail.result import View
from skyseam.services.trail.run import METHODS, Settings, track_frames
from skyseam.services.trail.sources import Video, open_frames


@command(
    "skyseam trail walk.mp4 --out walk --hfov 70 --depression 12 --height 1.2\n"
    "skyseam trail photos --stills --truth masks --out found"
)
@click.argument("frames", nargs=-1, required=True, type=EXISTING)
@click.option("--out", type=NEW_FOLDER, required=True, help="For the masks, trail.csv and the overlay.")
@click.option("--stills", is_flag=True, help="The frames are unrelated, so carry nothing from one to the next.")
@click.option("--method", type=click.Choice(list(METHODS)), default="default", help="The last two give only a blob.")
@click.option("--truth", type=EXISTING_FOLDER, help="Masks named after the frames, white on the trail, to score by.")
@click.option(
    "--overlay",
    type=click.Choice(["video", "pictures", "none"]),
    help="By default, a video for a video and pictures for images.",
)
@click.option("--hfov", type=float, default=View.hfov_deg, metavar="DEG", help="The horizontal field of view.")
@click.option("--depression", type=float, default=View.depression_deg, metavar="DEG", help="The camera's tilt down.")
@click.option("--height", type=float, metavar="M", help="The camera's height. Without it, aim 60% up the trail.")
@click.option("--look-ahead", type=float, metavar="M", help=f"How far ahead to aim.  [default: {View.look_ahead_m}]")
@click.option("--seed", type=click.IntRange(0), default=0, help="For the ants.")
@worker_options
def trail(
    frames: tuple[Path, ...],
    out: Path,
    stills: bool,
    method: str,
    truth: Path | None,
    overlay: str | None,
    hfov: float,
    depression: float,
    height: float | None,
    look_ahead: float | None,
    seed: int,
    workers: Workers,
) -> Summary:
    """Follow a trail through FRAMES: a video, images, or a folder of them.

    Each frame gets a mask, and a row with the steering angle (positive to the right), a confidence and the centre
    line, or those of both branches at a fork.
    """
    if workers != Workers() and not stills:
        raise click.UsageError("each frame builds on the last, so --jobs and --scheduler need --stills")
    if look_ahead is not None and height is None:
        raise click.UsageError("--look-ahead needs --height, to tell distances")
    try:
        view = View(hfov, depression, height, View.look_ahead_m if look_ahead is None else look_ahead)
    except InputError as error:
        raise click.UsageError(str(error)) from error
    source = open_frames(frames)
    overlay = overlay or ("video" if isinstance(source, Video) else "pictures")
    settings = Settings(out.resolve() if workers.scheduler else out, method, view, seed, stills, overlay, truth)
    return track_frames(source, settings, workers, lambda outcomes: progress(outcomes, "frames", source.count))
