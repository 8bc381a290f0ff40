"""`skyseam glare predict`."""

from pathlib import Path

import click
import numpy as np

from skyseam.device.commands.common import EXISTING_FILE, NEW_FILE, Summary, command
from skyseam.device.commands.glare.options import cloud_option, config_option, model_option, read_mounts
from skyseam.device.commands.options import time_options
from skyseam.services.files import TimeHints
from skyseam.services.glare.foresee import GRADES, foresee

EXAMPLE = """skyseam glare predict views.csv --out glare.csv
skyseam glare predict bearings.csv --config config.toml --out glare.csv"""


@command(EXAMPLE)
@click.argument("views", type=EXISTING_FILE)
@click.option("--out", type=NEW_FILE, required=True, help="A CSV with the glare of each view.")
@config_option
@click.option("--surface-wind-mps", type=click.FloatRange(0, 150), help="For rows that give no wind; else 7.")
@cloud_option
@model_option
@time_options
def predict(
    views: Path,
    out: Path,
    config: Path | None,
    surface_wind_mps: float | None,
    cloud: float | None,
    model: Path | None,
    hints: TimeHints,
) -> Summary:
    """Foresee glare from the time, the place and where a camera points.

    VIEWS is a CSV of time, lat, lon, camera_azimuth_deg, camera_depression_deg, hfov_deg and vfov_deg. It may also be
    the bearings from 'skyseam align', which give a row for each of the config's cameras.
    """
    from skyseam.services.files import read_table, write_table
    from skyseam.services.glare import load_model, view_features, views_table

    table = read_table(views, views_table.PLACE, views_table.ALIASES, keep=views_table.is_read)
    mounts = read_mounts(config) if views_table.holds_bearings(table) else []
    if mounts and not config:
        views_table.check_mounts(table, mounts)
    which, seen = views_table.table_views(table, hints, mounts, surface_wind_mps, cloud)
    untrained = foresee(seen)
    result, assumed = {"glare": untrained.grade, "level": untrained.level}, []
    if model:
        trained = load_model(model)
        features = view_features(seen) | ({} if mounts else views_table.measured_features(table))
        assumed = trained.lacking(features, views)
        result = trained.judge(features, untrained.grade)
    angles = ("camera_azimuth_deg", "sun_azimuth_deg", "sun_elevation_deg")
    rows = write_table(out, which | result | {name: np.round(getattr(seen, name), 2) for name in angles})
    counts = {grade or "unknown": np.count_nonzero(result["glare"] == grade) for grade in (*GRADES, "")}
    cameras = [vars(mount) for mount in mounts]
    return {"views": rows, **counts, "cameras": cameras, "taken_at_training_median": assumed}
