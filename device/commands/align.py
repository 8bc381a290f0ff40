"""`skyseam align`: two receivers, or one, into course and heading."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from skyseam.base.devices import ROLES
from skyseam.base.text import iso_time
from skyseam.device.commands.common import (
    EXISTING,
    EXISTING_FILE,
    NEW_FILE,
    NEW_FOLDER,
    Summary,
    command,
    progress,
    summary_lines,
)
from skyseam.device.commands.options import period_between, time_options
from skyseam.services.bearing import (
    FLYING_MPS,
    Alignment,
    Bearings,
    Shots,
    Wind,
    align_between,
    alignment_figure,
    check_format,
    given_wind,
    read_tracks,
    tag_photos,
    write_bearings,
)
from skyseam.services.files import TimeHints, is_data_folder, save_figure

EXAMPLE = """skyseam align cockpit.nmea handheld.gpx --out bearings.csv --picture flight.png
skyseam align demo/flight --out flight.kml
skyseam align cockpit.nmea photos/ --at photos/ --mount right=90 --photos-out tagged/ --out shots.csv"""
SPANS_SHOWN = 12


def _flying_speed(text: str) -> float:
    if not float(text) >= 1:
        raise ValueError("it must be at least 1")
    return float(text)


def _mount(text: str) -> tuple[str, float]:
    if not (parts := re.fullmatch(r"([A-Za-z][\w-]*)=([+-]?\d+\.?\d*)", text, re.ASCII)):
        raise ValueError("write NAME=DEG, clockwise from the nose, as in right=90")
    return parts[1], float(parts[2])


def _lines(summary: Summary) -> Iterator[str]:
    """The first gaps and legs; `--json` has them all."""
    spans = {name: summary[name][:SPANS_SHOWN] for name in ("gaps", "legs")}
    more = {f"more_{name}": count for name in spans if (count := len(summary[name]) - len(spans[name]))}
    return summary_lines(summary | spans | more)


@command(EXAMPLE, lines=_lines)
@click.argument("outside", type=EXISTING)
@click.argument("inside", type=EXISTING, required=False)
@click.option(
    "--out", type=NEW_FILE.of(".csv", ".gpx", ".geojson", ".kml"), multiple=True, help="The bearings; may be repeated."
)
@click.option("--picture", type=NEW_FILE, help="Draw the map, offset, residuals, gaps and legs.")
@click.option("--method", type=click.Choice(["smoother", "paper"]), default="smoother", help="Ours, or the published.")
@click.option(
    "--wind", type=Wind.parse, metavar="FROM_DEG/MPS", help="A known wind, in place of the one learnt from turns."
)
@click.option(
    "--flying-speed-mps",
    type=_flying_speed,
    metavar="FLOAT",
    help=f"Below it, heading is the course: 5 for a paraglider, inf on the ground.  [default: {FLYING_MPS:g}]",
)
@click.option("--start", metavar="TIME", help="Leave out what is earlier, on the outside clock.")
@click.option("--end", metavar="TIME", help="Leave out what is later.")
@click.option("--at", type=EXISTING, help="Give a row for each time in this CSV, or each photo in this folder.")
@click.option("--at-clock", type=click.Choice(ROLES), help="Whose clock --at is on. Geotagged photos show their own.")
@click.option("--mount", type=_mount, multiple=True, metavar="NAME=DEG", help="A camera, clockwise from the nose.")
@click.option("--config", "config_file", type=EXISTING_FILE, help="Take the mounts and the wind from this config.")
@click.option("--photos-out", type=NEW_FOLDER, help="Copy the photos of --at here, with their direction written in.")
@click.option("--camera", metavar="NAME", help="The mount that took the photos, if there are several.")
@time_options
def align(
    outside: Path,
    inside: Path | None,
    out: tuple[Path, ...],
    picture: Path | None,
    method: str,
    start: str | None,
    end: str | None,
    at: Path | None,
    at_clock: str | None,
    photos_out: Path | None,
    camera: str | None,
    hints: TimeHints,
    **flags: Any,
) -> Summary:
    """Align two receivers into course and heading, a row a second on the outside receiver's clock.

    OUTSIDE and INSIDE are NMEA, GPX, IGC, CSV or folders of geotagged photos; one alone will do. A data folder stands
    for both of its receivers.
    """
    for path in out:
        check_format(path)
    setup = _Setup.of(outside, **flags)
    shots = Shots.read(at, hints) if at else None
    if photos_out:
        camera = _photo_camera(shots, setup.mounts_deg, camera)
    period = period_between(start, end, hints)
    outside_track, inside_track, notes = read_tracks(outside, inside, hints)
    alignment = align_between(period, outside_track, inside_track, method, setup.wind, setup.flying_mps)
    bearings = alignment.bearings
    if shots:
        on_inside_clock = at_clock == "inside" or (not at_clock and bool(inside and shots.path.samefile(inside)))
        bearings = _sample(alignment, shots, "inside" if on_inside_clock else at_clock, hints, notes)
    azimuths_deg = {f"{name}_azimuth_deg": (bearings.heading_deg + deg) % 360 for name, deg in setup.mounts_deg.items()}

    if picture:
        save_figure(alignment_figure(alignment), picture)
    for path in out:
        write_bearings(path, bearings, azimuths_deg | (shots.file_names() if shots else {}), as_points=bool(shots))
    summary: Summary = {"rows": len(bearings), "with_heading": int(np.isfinite(bearings.heading_deg).sum())}
    if shots and photos_out:
        photos = progress(shots.photos, "photos")
        copied, failed = tag_photos(photos, photos_out, bearings, azimuths_deg[f"{camera}_azimuth_deg"])
        summary |= {"photos_tagged": copied, "failed": failed}
    found = alignment.summary()
    return summary | found | {"notes": notes + found["notes"]}


@dataclass(frozen=True)
class _Setup:
    mounts_deg: dict[str, float]
    wind: Wind | None
    flying_mps: float

    @classmethod
    def of(
        cls,
        outside: Path,
        config_file: Path | None,
        mount: list[tuple[str, float]],
        wind: Wind | None,
        flying_speed_mps: float | None,
    ) -> "_Setup":
        """Flags come first, then the config that is named, or else the one that a data folder was recorded with."""
        config = _config(outside, config_file)
        mounts_deg = dict(mount) or {each["name"]: each["azimuth_deg"] for each in config.get("mounts", ())}
        wind = wind or given_wind(config.get("flight", {}))
        return cls(mounts_deg, wind, flying_speed_mps or (math.inf if config.get("mode") == "route" else FLYING_MPS))


def _config(outside: Path, config_file: Path | None) -> dict[str, Any]:
    if config_file:
        from skyseam.device.config.load import load_config

        return load_config(config_file).model_dump()
    if is_data_folder(outside):
        from skyseam.services.recording import DataFolder

        with DataFolder(outside) as folder:
            return folder.config()
    return {}


def _photo_camera(shots: Shots | None, mounts_deg: dict[str, float], camera: str | None) -> str:
    if not shots or not shots.photos:
        raise click.UsageError("--photos-out needs --at with a folder of photos")
    if not mounts_deg:
        raise click.UsageError("--photos-out needs the camera's angle from the nose, as in --mount right=90")
    if camera is None and len(mounts_deg) == 1:
        (camera,) = mounts_deg
    if camera is None or camera not in mounts_deg:
        raise click.UsageError(f"say with --camera which mount took the photos: {', '.join(mounts_deg)}")
    return camera


def _sample(alignment: Alignment, shots: Shots, at_clock: str | None, hints: TimeHints, notes: list[str]) -> Bearings:
    utc_s = shots.times_s
    if at_clock == "inside":
        utc_s = alignment.clock.outside_time(utc_s)
    elif at_clock is None and (clock := shots.own_clock(alignment, hints)).known:
        utc_s = clock.outside_time(utc_s)
        notes.append(f"By their geotags, the photos' times are {clock.offset_s:+.2f} s from the outside clock.")
    bearings = alignment.bearings.at(utc_s)
    if missed := int(np.isnan(bearings.lat).sum()):
        first, last = (iso_time(each, "seconds") for each in alignment.bearings.utc_s[[0, -1]])
        remedy = " Check --timezone." if missed == len(bearings) else ""
        notes.append(f"{missed} of {len(bearings)} times are missing, in a gap or beyond {first} to {last}.{remedy}")
    return bearings
