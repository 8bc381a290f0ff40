"""The paper's data set: for each survey image, where it looked, the sun, the weather and what it shows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.devices import ROLES
from skyseam.base.errors import InputError
from skyseam.services.bearing import MAX_GAP_S, Alignment
from skyseam.services.files import Table, TimeHints, folded, read_table
from skyseam.services.glare.era5 import missing_variables, sample_era5
from skyseam.services.glare.examples import read_labels
from skyseam.services.glare.features import off_camera_deg
from skyseam.services.glare.foresee import Mount, Views, glare_level, known_heading_deg
from skyseam.services.glare.land import over_land
from skyseam.services.glare.pointing import flown_views
from skyseam.services.glare.views_table import ALIASES
from skyseam.services.glare.weather import weather_columns

NEAR_S = 30.0  # the paper counts the fixes this close to an image
_FILE_ALIASES = {"file": ("filename", "file_name", "image", "photo"), "label": ("class", "grade", "glare")}


@dataclass(frozen=True, eq=False)
class DataSet:
    columns: dict[str, Array]  # a row for each image that is kept
    left_out: Array  # for every image: why, or empty text
    missing_weather: list[str]
    without_weather: int  # rows outside the area or the times of the weather files
    notes: list[str]


def times_by_file(path: Path, images: Sequence[Path], hints: TimeHints) -> Array:
    table = read_table(path, ("file", "time"), _FILE_ALIASES | ALIASES)
    return np.append(table.times("time", hints), np.nan)[_rows_of(images, table)]


def labels_by_file(path: Path, images: Sequence[Path]) -> Array:
    table = read_table(path, ("file", "label"), _FILE_ALIASES)
    return np.append(read_labels(table), "")[_rows_of(images, table)]


def _rows_of(images: Sequence[Path], table: Table) -> Array:
    """Each image's row, or -1. The file may be written with its folder, in any letter case, or with no suffix."""
    rows: dict[str, int] = {}
    for row, cell in enumerate(table.text("file")):
        if cell and rows.setdefault(folded(PureWindowsPath(cell).name), row) != row:
            raise table.error(row, "file", "is listed twice")
    found = np.array([rows.get(folded(image.name), rows.get(folded(image.stem), -1)) for image in images])
    if (found < 0).all():
        raise InputError(f"{table.path} names none of the images, such as {images[0].name}")
    return found


def build_dataset(
    utc_s: Array,
    alignment: Alignment,
    mount: Mount,
    era5: Sequence[Path] = (),
    keep_land: bool = False,
) -> DataSet:
    """All but the images' own features, for images taken at these times on the outside receiver's clock."""
    fixes_s = {role: np.sort(receiver.track.utc_s[receiver.accepted]) for role, receiver in alignment.receivers.items()}
    flown = alignment.at(utc_s)
    heading_deg = known_heading_deg(flown.heading_deg, flown.heading_sigma_deg)
    left_out = _reasons(utc_s, np.sort(np.concatenate(list(fixes_s.values()))), heading_deg)
    if not keep_land:
        placed = np.flatnonzero(left_out == "")
        left_out[placed[over_land(flown.lat[placed], flown.lon[placed])]] = "over land"
    flown = flown[left_out == ""]
    if not len(flown):
        reasons = ", ".join(f"{count} {reason}" for reason, count in Counter(left_out).items())
        raise InputError(f"every image is left out ({reasons}). Check --timezone and --clock-offset-s")

    view = flown_views(flown, mount).columns()
    sampled = sample_era5(era5, flown.utc_s, flown.lat, flown.lon)
    if sampled.values and np.isnan(list(sampled.values.values())).all() and sampled.outside.all():
        raise InputError("; ".join(sampled.notes))
    weather = weather_columns(sampled.values, view["camera_azimuth_deg"], flown.alt_m)
    views = replace(Views(**view), **{name: weather[name] for name in view.keys() & weather.keys()})
    columns = {
        **{name: values for name, values in flown.columns().items() if name in ("time", "lat", "lon", "alt_m")},
        "heading_deg": flown.heading_deg,
        **view,
        "sun_off_camera_deg": off_camera_deg(view["sun_azimuth_deg"], view["camera_azimuth_deg"]),
        **weather,
        "level": glare_level(views),
        **_fix_counts(fixes_s, flown.utc_s),
    }
    missing = missing_variables(sampled.values) if era5 else []
    return DataSet(columns, left_out, missing, int(sampled.outside.sum()), sampled.notes)


def _reasons(utc_s: Array, fixes_s: Array, heading_deg: Array) -> Array:
    before = np.maximum(np.searchsorted(fixes_s, utc_s, side="right") - 1, 0)
    after = np.minimum(np.searchsorted(fixes_s, utc_s), len(fixes_s) - 1)
    faults = {
        "no time": np.isnan(utc_s),
        "outside the GPS log": (utc_s < fixes_s[0]) | (utc_s > fixes_s[-1]),
        f"in a GPS gap over {MAX_GAP_S} s": fixes_s[after] - fixes_s[before] > MAX_GAP_S,
        "no heading": np.isnan(heading_deg),
    }
    return np.select(list(faults.values()), list(faults), "").astype(object)


def _fix_counts(fixes_s: Mapping[str, Array], utc_s: Array) -> dict[str, Array]:
    def near(times_s: Array) -> Array:
        return np.searchsorted(times_s, utc_s + NEAR_S, side="right") - np.searchsorted(times_s, utc_s - NEAR_S)

    return {f"{role}_fixes": near(fixes_s[role]) for role in ROLES if role in fixes_s}
