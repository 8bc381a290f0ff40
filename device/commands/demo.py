"""`skyseam demo`."""

import shutil
from pathlib import Path

import click

from skyseam.base.errors import InputError
from skyseam.device.commands.common import NEW_FOLDER, Summary, command, progress

MARKER = ".made-by-demo"


@command("skyseam demo --out demo\nskyseam demo --web")
@click.option("--out", type=NEW_FOLDER, default=Path("demo"), help="An earlier demo here is replaced.")
@click.option("--hours", type=click.FloatRange(0.25, 24), default=24.0, help="Of the station's day, about noon.")
@click.option("--web", is_flag=True, help="Serve the live page on a simulated rig instead, until Ctrl-C.")
def demo(out: Path, hours: float, web: bool) -> Summary:
    """Run the real daemon on the simulated rig in fast time: a station's day, then a short flight.

    Prints how far the results are from the simulator's truth. That is no measure of accuracy on real scenes.
    """
    if web:
        from skyseam.device.commands.web import announce
        from skyseam.device.web.demo import serve_demo

        _clear(out, "live")
        serve_demo(out / "live", lambda access: announce(access, is_asked=True))
        return {"simulated": True}
    from skyseam.device.demo import short_flight, station_day
    from skyseam.services.report import write_report

    _clear(out, "station", "flight")
    summary = {"station": station_day(out, hours, progress), "flight": short_flight(out, progress)}
    for name, figures in summary.items():
        write_report(out / name, out / f"{name}.html", north_deg=0)  # the simulated rig faces north
        figures |= {"data": out / name, "report": out / f"{name}.html"}
    return {"simulated": True, **summary, "notes": [f"Open {out / 'station.html'} and {out / 'flight.html'}."]}


def _clear(out: Path, *names: str) -> None:
    """Only what an earlier demo made is ever deleted."""
    if out.exists() and any(out.iterdir()) and not (out / MARKER).exists():
        raise InputError(f"{out} holds other files. Give the demo a new folder with --out")
    for name in names:
        if (out / name).exists():
            shutil.rmtree(out / name)
    out.mkdir(parents=True, exist_ok=True)
    (out / MARKER).touch()
