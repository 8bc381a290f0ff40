"""ERA5 weather at given times and places, from files as the Climate Data Store delivers them."""

import tempfile
import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from skyseam.base.arrays import Array, azimuth_deg, wrap_deg
from skyseam.base.errors import InputError, SkyseamError, describe
from skyseam.base.text import iso_time
from skyseam.services.extras import needs_extra

# Short name in the files: name on the download form.
VARIABLES = {
    "u10": "10m u-component of wind",
    "v10": "10m v-component of wind",
    "tcc": "total cloud cover",
    "lcc": "low cloud cover",
    "mcc": "medium cloud cover",
    "hcc": "high cloud cover",
    "hmax": "maximum individual wave height",
    "swh": "significant height of combined wind waves and swell",
    "shww": "significant height of wind waves",
    "mwp": "mean wave period",
    "mpww": "mean period of wind waves",
    "mpts": "mean period of total swell",
    "mwd": "mean wave direction",
    "mdww": "mean direction of wind waves",
    "mdts": "mean direction of total swell",
}
AXES = ("time", "latitude", "longitude")
DIRECTIONS = ("mwd", "mdww", "mdts")
MAX_UNPACKED_BYTES = 20 * 2**30
HOUR_S = 3600.0
MAX_STEP_S = 6 * HOUR_S  # fields further apart say nothing of the time between them
GRID_DEG = 0.25


@dataclass(frozen=True, eq=False)
class Sampled:
    values: dict[str, Array]  # by short name, of the variables that the files have; NaN where they give none
    outside: Array  # points whose time or place the files do not cover, for one variable or more
    notes: list[str]  # files that leave a point out, or have nothing of use


def missing_variables(found: Collection[str]) -> list[str]:
    return [f"{name} ({title})" for name, title in VARIABLES.items() if name not in found]


def describe_era5(paths: Sequence[Path]) -> list[dict[str, Any]]:
    """The variables, area and times of each data set in the files."""
    rows = []
    for path in paths:
        for dataset in _datasets(path):
            names = list(map(str, dataset.data_vars))
            if gridded := [name for name in names if "latitude" in dataset[name].coords]:
                times, lats, lons = _axes(_as_cube(dataset[gridded[0]], path))
                rows.append({"file": path.name, "variables": names, "area": _area(lats, lons), "times": _span(times)})
    return rows


def sample_era5(paths: Sequence[Path], utc_s: Array, lat: Array, lon: Array) -> Sampled:
    """Interpolated in time and space. Files may split the variables, the days or the area between them."""
    values: dict[str, Array] = {}
    covered: dict[str, Array] = {}
    complaints, useless = [], []
    for path in paths:
        held: list[str] = []
        for dataset in _datasets(path):
            held += map(str, dataset.data_vars)
            for name in (name for name in VARIABLES if name in dataset):
                found, inside, complaint = _sample(_as_cube(dataset[name], path), utc_s, lat, lon, name in DIRECTIONS)
                values[name] = np.where(np.isnan(found), values.get(name, np.nan), found)
                covered[name] = covered.get(name, False) | inside
                complaints += [f"{path}: {complaint}"] if complaint else []
        if not VARIABLES.keys() & held:
            useless.append(f"{path} has no wind, wave or cloud variable, only {', '.join(held)}")
    outside = ~np.all([np.ones(len(lat), bool), *covered.values()], axis=0)
    return Sampled(values, outside, (list(dict.fromkeys(complaints)) if outside.any() else []) + useless)


def _datasets(path: Path) -> Iterator[Any]:
    """The file's content decides how it is read, since the store delivers ZIP archives named .nc."""
    with ExitStack() as stack:
        try:
            sources = [path]
            if _magic(path).startswith(b"PK"):
                sources = _unpacked(path, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            yield from [stack.enter_context(dataset) for source in sources for dataset in _open(source)]
        except SkyseamError:
            raise
        except Exception as error:  # the three readers share no one error for bad data
            cause = describe(error).splitlines()[0][:200]
            raise InputError(f"{path}: not a whole ERA5 file in NetCDF, GRIB or ZIP ({cause})") from error


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _unpacked(path: Path, folder: Path) -> list[Path]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if Path(member.filename).suffix in (".nc", ".grib")]
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path}: unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB. Download a smaller area")
        return [Path(archive.extract(member, folder)) for member in members]


def _open(path: Path) -> list[Any]:
    with needs_extra("era5"):
        import xarray

        if (magic := _magic(path)) != b"GRIB":
            # The NetCDF library reads zeros past the end of an old-format file that is cut short. SciPy refuses it.
            engine = "scipy" if magic in (b"CDF\x01", b"CDF\x02") else "netcdf4"
            return [xarray.open_dataset(path, engine=engine, decode_timedelta=False)]
        import cfgrib

    # Wind and waves are on different grids, so one GRIB file can hold several data sets. Write no index beside it.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # xarray's, to cfgrib
        return list(cfgrib.open_datasets(str(path), {"indexpath": "", "errors": "raise"}, decode_timedelta=False))


def _as_cube(field: Any, path: Path) -> Any:
    """With the dimensions time, latitude and longitude, and any others (`expver`, `number`) before them."""
    if "valid_time" in field.dims:
        field = field.drop_vars("time", errors="ignore").rename(valid_time="time")
    elif "time" not in field.coords and "valid_time" in field.coords:
        field = field.rename(valid_time="time")
    if any(axis not in field.coords or field[axis].ndim > 1 for axis in AXES) or "values" in field.dims:
        raise InputError(f"{path}: {field.name} is not on a regular grid of time, latitude and longitude")
    return field.expand_dims([axis for axis in AXES if axis not in field.dims]).transpose(..., *AXES)


def _axes(field: Any) -> tuple[Array, Array, Array]:
    """Unix times, latitudes, and longitudes that run on across the date line or Greenwich."""
    times, lats, lons = (field[axis].values for axis in AXES)
    return times.astype("datetime64[s]").astype(float), lats.astype(float), np.unwrap(lons.astype(float), period=360)


def _area(lats: Array, lons: Array) -> str:
    return f"latitude {lats.min():g} to {lats.max():g}, longitude {lons.min():g} to {lons.max():g}"


def _span(times: Array) -> str:
    return f"{len(times)} from {iso_time(times.min(), 'minutes')} to {iso_time(times.max(), 'minutes')}"


def _sample(field: Any, utc_s: Array, lat: Array, lon: Array, is_direction: bool) -> tuple[Array, Array, str]:
    """Values, which points the field covers, and what to say of those that it does not."""
    times, lats, lons = _axes(field)
    middle = (lons.min() + lons.max()) / 2
    steps = [float(np.median(np.abs(np.diff(axis)))) if len(axis) > 1 else GRID_DEG for axis in (lats, lons)]
    when, on_time = _neighbours(times, utc_s, HOUR_S / 2, MAX_STEP_S)
    row, in_rows = _neighbours(lats, lat, steps[0] / 2, 1.5 * steps[0])
    column, in_columns = _neighbours(lons, middle + wrap_deg(lon - middle), steps[1] / 2, 1.5 * steps[1])
    inside = on_time & in_rows & in_columns

    total, weight = np.zeros(len(lat), complex), np.zeros(len(lat))
    for indexes, shares in when:
        for index in np.unique(indexes[inside]):  # a field at a time: a file may hold the globe for a year
            points = np.flatnonzero(inside & (indexes == index))
            # In an old download that reaches the last few months, each hour is in one `expver` and NaN in the other.
            grid = np.fmax.reduce(field.isel(time=index).values.reshape(-1, len(lats), len(lons)))
            for (rows, row_shares), (columns, column_shares) in product(row, column):
                corner = grid[rows[points], columns[points]]
                share = shares[points] * row_shares[points] * column_shares[points]
                share = np.where(np.isfinite(corner), share + 1e-9, 0)  # waves are NaN on land, so use the sea's
                corner = np.nan_to_num(corner)
                total[points] += share * (np.exp(1j * np.radians(corner)) if is_direction else corner)
                weight[points] += share
    mean = total / np.where(weight > 0, weight, 1)
    found = np.where(weight > 0, azimuth_deg(mean.imag, mean.real) if is_direction else mean.real, np.nan)

    if not (in_area := in_rows & in_columns).all():
        stray = in_area.argmin()
        return found, inside, f"{lat[stray]:.2f}, {lon[stray]:.2f} is outside its area ({_area(lats, lons)})"
    if not on_time.all():
        return found, inside, f"{iso_time(utc_s[on_time.argmin()], 'minutes')} is outside its times ({_span(times)})"
    return found, inside, ""


def _neighbours(axis: Array, at: Array, reach: float, max_step: float) -> tuple[list[tuple[Array, Array]], Array]:
    """Indexes and weights of the values either side, and which points are covered.

    Past an end or in a gap, a point takes the nearest value if that is within reach.
    """
    order = np.argsort(axis)
    after = np.searchsorted(axis[order], at)
    before, after = order[np.maximum(after - 1, 0)], order[np.minimum(after, len(axis) - 1)]
    behind, ahead = np.abs(at - axis[before]), np.abs(axis[after] - at)
    between = (before != after) & (behind + ahead <= max_step)
    nearest = np.where(ahead < behind, after, before)
    share = behind / np.where(between, behind + ahead, np.inf)
    sides = [(np.where(between, before, nearest), 1 - share), (np.where(between, after, nearest), share)]
    return sides, between | (np.minimum(behind, ahead) <= reach)
