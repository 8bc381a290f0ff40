"""`skyseam trail`."""

from pathlib import Path

import click

from skyseam.base.errors import InputError
from skyseam.device.commands.common import EXISTING, EXISTING_FOLDER, NEW_FOLDER, Summary, command, progress
from skyseam.device.commands.encoder import encoder_option
from skyseam.device.commands.options import seed_option, worker_options
from skyseam.services.batch import Workers
from skyseam.services.files import Video, open_frames
from skyseam.services.scene import encoder_if_any
from skyseam.services.trail import METHODS, Settings, View, track_frames


@command(
    "skyseam trail walk.mp4 --out walk --hfov-deg 70 --depression-deg 12 --height-m 1.2\n"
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
@click.option("--hfov-deg", type=float, default=View.hfov_deg, help="The horizontal field of view.")
@click.option("--depression-deg", type=float, default=View.depression_deg, help="The camera's tilt down.")
@click.option("--height-m", type=float, help="The camera's height. Without it, aim 60% up the trail.")
@click.option("--look-ahead-m", type=float, help=f"How far ahead to aim.  [default: {View.look_ahead_m}]")
@encoder_option
@seed_option
@worker_options
def trail(
    frames: tuple[Path, ...],
    out: Path,
    stills: bool,
    method: str,
    truth: Path | None,
    overlay: str | None,
    hfov_deg: float,
    depression_deg: float,
    height_m: float | None,
    look_ahead_m: float | None,
    encoder: Path | None,
    seed: int,
    workers: Workers,
) -> Summary:
    """Follow a trail through FRAMES: a video, images, or a folder of them.

    Each frame gets a mask, and a row with the steering angle (positive to the right), a confidence and the centre
    line, or those of both branches at a fork.
    """
    if workers != Workers() and not stills:
        raise click.UsageError("each frame builds on the last, so --jobs and --scheduler need --stills")
    if look_ahead_m is not None and height_m is None:
        raise click.UsageError("--look-ahead-m needs --height-m, to tell distances")
    try:
        view = View(hfov_deg, depression_deg, height_m, View.look_ahead_m if look_ahead_m is None else look_ahead_m)
    except InputError as error:
        raise click.UsageError(str(error)) from error
    source = open_frames(frames)
    overlay = overlay or ("video" if isinstance(source, Video) else "pictures")
    weights, notes = encoder_if_any(encoder) if method == "default" else (None, [])
    settings = Settings(out, method, view, seed, stills, overlay, truth, weights)
    summary = track_frames(source, settings, workers, lambda outcomes: progress(outcomes, "frames", source.count))
    return summary | {"notes": summary["notes"] + notes}
