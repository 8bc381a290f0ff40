"""`skyseam demo`."""

import shlex
import shutil
from pathlib import Path

import click

from skyseam.base.errors import InputError
from skyseam.device.commands.common import NEW_FOLDER, Summary, command, progress
from skyseam.device.commands.flags import given_flags
from skyseam.drivers.sim.world import WEATHER_NAMES

EXAMPLE = """\
skyseam demo --out demo
skyseam demo --days 3 --weather changing --north-deg 40 --tilt 2 120
skyseam demo --web"""
MARKER = ".made-by-demo"
AZIMUTH = click.FloatRange(0, 360, max_open=True)


@command(EXAMPLE)
@click.option("--out", type=NEW_FOLDER, default=Path("demo"), help="An earlier demo here is replaced.")
@click.option("--hours", type=click.FloatRange(0.25, 24), default=24.0, help="Of the station's day, about noon.")
@click.option("--days", type=click.IntRange(1, 31), default=1, help="Whole days of the station, in place of --hours.")
@click.option("--weather", type=click.Choice(WEATHER_NAMES), default="broken", help="At the station.")
@click.option("--north-deg", type=AZIMUTH, default=0.0, help="Where north lies in the rig's image, clockwise from up.")
@click.option(
    "--tilt",
    type=(click.FloatRange(0, 10), AZIMUTH),
    default=(0.0, 0.0),
    metavar="DEGREES AZIMUTH",
    help="How far the rig leans, and which way.",
)
@click.option("--web", is_flag=True, help="Serve the live page on a simulated rig instead, until Ctrl-C.")
def demo(
    out: Path, hours: float, days: int, weather: str, north_deg: float, tilt: tuple[float, float], web: bool
) -> Summary:
    """Run the real daemon on the simulated rig in fast time: a station's day, then a short flight.

    Prints how far the results are from the simulator's truth. That is no measure of accuracy on real scenes.
    With --north-deg or --tilt, it gives the commands that lead on to a true horizon.
    """
    if len(given_flags(("hours", "days"))) > 1:
        raise click.UsageError("Give --hours or --days, not both")
    if web:
        if unused := given_flags(but=("out", "web", "as_json")):
            raise click.UsageError(f"{unused[0]} is not for --web, whose rig is set already")
        from skyseam.device.commands.web import announce
        from skyseam.device.web.demo import serve_demo

        _clear(out, "live")
        serve_demo(out / "live", lambda access: announce(access, is_asked=True))
        return {"simulated": True}
    from skyseam.device.demo import short_flight, station_days
    from skyseam.services.report import write_report

    _clear(out, "station", "flight")
    for picture in ("skyline.png", "true-sky.png"):  # there are none if every skyline is flagged
        (out / picture).unlink(missing_ok=True)
    sim = {"weather": weather, "north_deg": north_deg, "tilt_deg": tilt[0], "tilt_azimuth_deg": tilt[1]}
    settings = [f"sim.{key}={value}" for key, value in sim.items()]
    summary = {"station": station_days(out, hours * days, settings, progress), "flight": short_flight(out, progress)}
    is_askew = bool(north_deg or tilt[0])
    for name, figures in summary.items():
        write_report(out / name, out / f"{name}.html", north_deg=None if is_askew else 0)
        figures |= {"data": out / name, "report": out / f"{name}.html"}
    notes = [f"Open {out / 'station.html'} and {out / 'flight.html'}.", *(_way_to_north(out) if is_askew else ())]
    return {"simulated": True, **summary, "notes": notes}


def _way_to_north(out: Path) -> list[str]:
    station = out / "station"
    steps = (
        ("calibrate", "sun", "--data", station),
        ("reprocess", station, "--calibration", station / "calibration.npz", "--edition", "north"),
        ("horizon", station, "--edition", "north", "--out", out / "horizon"),
    )
    return [
        "The station is not calibrated, so its azimuths, its figures and true-sky.png are in the rig's own frame. "
        f"With some hours of sun, these lead to a horizon to compare with {out / 'true-horizon.csv'}:",
        *(shlex.join(["skyseam", *map(str, step)]) for step in steps),
    ]


def _clear(out: Path, *names: str) -> None:
    """Only what an earlier demo made is ever deleted."""
    if out.exists() and any(out.iterdir()) and not (out / MARKER).exists():
        raise InputError(f"{out} holds other files. Give the demo a new folder with --out")
    for name in names:
        if (out / name).exists():
            shutil.rmtree(out / name)
    out.mkdir(parents=True, exist_ok=True)
    (out / MARKER).touch()
