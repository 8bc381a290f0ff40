"""`skyseam glare predict`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import click
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.device.commands.common import EXISTING, NEW_FILE, TABLE, Summary, command
from skyseam.device.commands.glare.options import cloud_option, config_option, model_option, read_mounts
from skyseam.device.commands.options import time_options
from skyseam.services.files import TimeHints, is_image
from skyseam.services.glare.foresee import GRADES, Mount, Views, foresee

EXAMPLE = """skyseam glare predict views.csv --out glare.csv
skyseam glare predict bearings.csv --config config.toml --out glare.geojson
skyseam glare predict photos --timezone Europe/Rome --out glare.csv"""
USUAL_FOV_DEG = (72.0, 57.0)  # of a drone's 24 mm lens on a 4:3 sensor
FOV = click.FloatRange(0.01, 179)


@dataclass(frozen=True)
class _Given:
    which: dict[str, Array]  # the columns that say which view each is
    views: Views
    notes: list[str]
    mounts: Sequence[Mount] = ()
    measured: dict[str, Array] = field(default_factory=dict)


@command(EXAMPLE)
@click.argument("views", type=EXISTING, nargs=-1, required=True)
@click.option(
    "--out",
    type=NEW_FILE.of(*TABLE, ".geojson", ".kml", ".gpx"),
    required=True,
    help="A .csv, .geojson, .kml or .gpx with the glare of each view.",
)
@config_option
@click.option("--fov-deg", type=(FOV, FOV), metavar="ACROSS DOWN", help="Of photos; else by their focal length.")
@click.option("--surface-wind-mps", type=click.FloatRange(0, 150), help="For rows that give no wind; else 7.")
@cloud_option
@model_option
@time_options
def predict(
    views: tuple[Path, ...],
    out: Path,
    config: Path | None,
    fov_deg: tuple[float, float] | None,
    surface_wind_mps: float | None,
    cloud: float | None,
    model: Path | None,
    hints: TimeHints,
) -> Summary:
    """Foresee glare from the time, the place and where a camera points.

    VIEWS is a CSV of time, lat, lon, camera_azimuth_deg, camera_depression_deg, hfov_deg and vfov_deg; or the bearings
    from 'skyseam align', which give a row for each of the config's cameras; or photos with gimbal angles.
    """
    from skyseam.services.bearing import write_places
    from skyseam.services.glare import load_model, view_features

    if all(path.is_dir() or is_image(path) for path in views):
        given = _from_photos(views, hints, fov_deg)
        weather = {"wind_mps": surface_wind_mps, "cloud_cover": cloud}
        seen = replace(given.views, **{name: each for name, each in weather.items() if each is not None})
    elif len(views) == 1:
        given = _from_table(views[0], hints, config, surface_wind_mps, cloud)
        seen = given.views
    else:
        raise click.UsageError("give one table, or only photos and their folders")
    untrained = foresee(seen)
    result, assumed = {"glare": untrained.grade, "level": untrained.level}, []
    if model:
        trained = load_model(model)
        features = view_features(seen) | given.measured
        assumed = trained.lacking(features, views[0])
        result = trained.judge(features, untrained.grade)
    angles = ("camera_azimuth_deg", "sun_azimuth_deg", "sun_elevation_deg")
    write_places(out, given.which | result | {name: np.round(getattr(seen, name), 2) for name in angles})
    return {
        "views": len(untrained.level),
        **{grade or "unknown": np.count_nonzero(result["glare"] == grade) for grade in (*GRADES, "")},
        "cameras": [vars(mount) for mount in given.mounts],
        "taken_at_training_median": assumed,
        "notes": given.notes,
    }


def _from_table(
    path: Path, hints: TimeHints, config: Path | None, wind_mps: float | None, cloud: float | None
) -> _Given:
    from skyseam.services.files import read_table
    from skyseam.services.glare import views_table

    unused: dict[str, None] = {}

    def keep(name: str) -> bool:
        if views_table.is_foreign(name):
            unused[name] = None
        return views_table.is_read(name)

    table = read_table(path, views_table.PLACE, views_table.ALIASES, keep=keep)
    mounts = read_mounts(config) if views_table.holds_bearings(table) else []
    if mounts and not config:
        views_table.check_mounts(table, mounts)
    which, views = views_table.table_views(table, hints, mounts, wind_mps, cloud)
    notes = [f"These columns are not used: {', '.join(unused)}. {views_table.OPTIONAL}"] if unused else []
    return _Given(which, views, notes, mounts, {} if mounts else views_table.measured_features(table))


def _from_photos(sources: Sequence[Path], hints: TimeHints, fov_deg: tuple[float, float] | None) -> _Given:
    from skyseam.services.glare import gimbal_views
    from skyseam.services.tracks import Photos

    photos = Photos.read(sources, hints)
    which = {"file": photos.names(), "time": photos.taken_s(), "lat": photos.fixes["lat"], "lon": photos.fixes["lon"]}
    needs = {"time": which["time"], "place": which["lat"], "gimbal angles": photos.pose["camera_azimuth_deg"]}
    lacks = [f"{count} have no {what}" for what, values in needs.items() if (count := np.isnan(values).sum())]
    notes = [f"Of {len(photos)} photos, {' and '.join(lacks)}."] if lacks else []
    if np.isnan(sum(needs.values())).all():
        raise InputError(f"{sources[0]}: {' '.join(notes)} 'skyseam survey' takes those from the flight's log")
    if photos.needs_zone:
        raise InputError(f"{sources[0]}: the photos' times name no zone. Say the camera's with --timezone")
    views, has_lens = gimbal_views(photos, which["time"]), np.isfinite(photos.pose["hfov_deg"]) & (not fov_deg)
    if not fov_deg and (count := np.count_nonzero(~has_lens & np.isfinite(needs["gimbal angles"]))):
        notes.append(f"{count} photos give no focal length, and are taken to have a 24 mm lens. See --fov-deg.")
    across_deg, down_deg = fov_deg or USUAL_FOV_DEG
    hfov_deg, vfov_deg = np.where(has_lens, views.hfov_deg, across_deg), np.where(has_lens, views.vfov_deg, down_deg)
    return _Given(which, replace(views, hfov_deg=hfov_deg, vfov_deg=vfov_deg), notes)
