"""Shapefile, GeoPackage and KML, in and out, through GDAL. All of it needs the `gis` extra."""

import re
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from skyseam.base.arrays import Array, wrap_deg
from skyseam.base.errors import InputError
from skyseam.services.extras import needs_extra
from skyseam.services.files import iso_times, reading_archive, writing

DRIVERS = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".kml": "LIBKML", ".geojson": "GeoJSON"}
SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
MAX_FEATURES = 100_000
MAX_UNPACKED_BYTES = 2**30
_ZIP = b"PK\3\4"


@dataclass(frozen=True, eq=False)
class Layer:
    kind: str  # of geometry, as GDAL names it
    geometries: Array  # shapely's, in longitude and latitude; None where there is none
    columns: Mapping[str, Array]  # those whose names end in `time` hold Unix seconds


def load_shapely() -> Any:
    with needs_extra("gis"):
        import pyogrio  # noqa: F401  so that a missing extra is found before the work
        import shapely
    return shapely


def is_gis_file(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(4096)
    if path.suffix.lower() in SHAPEFILE_PARTS:
        raise InputError(f"{path}: this is one part of a shapefile. Give its .shp")
    is_kml = re.search(rb"<(\w+:)?kml[\s>]", head.replace(b"\0", b""))
    return head.startswith((b"\0\0\x27\x0a", b"SQLite format 3", _ZIP)) or bool(is_kml)


def to_degrees(points: Array, crs: str) -> Array:
    """Rows of x and y, to longitude and latitude in WGS 84."""
    return np.column_stack(_transformer(crs).transform(*points.T))


@lru_cache(maxsize=8)
def _transformer(crs: str) -> Any:
    with needs_extra("gis"):
        import pyproj
    try:
        return pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError:
        raise InputError(f"'{crs[:60]}' is not a coordinate system of the earth, such as EPSG:32620") from None


def read_features(path: Path, crs: str | None, only_layer: str | None, notes: list[str]) -> Iterator[dict[str, Any]]:
    """As GeoJSON's features. `crs` is for layers that name none."""
    shapely = load_shapely()
    import pyogrio

    with path.open("rb") as file:
        if file.read(len(_ZIP)) == _ZIP:
            with reading_archive(path, MAX_UNPACKED_BYTES, f"{path}: not a sound ZIP", "Give the file in it") as zipped:
                if not any(name.lower().endswith((".shp", ".kml", ".gpkg")) for name in zipped.namelist()):
                    raise ValueError("it holds no shapefile, KML or GeoPackage")
    try:
        layers = [name for name, kind in pyogrio.list_layers(path.absolute()) if kind]
        if only_layer is not None and only_layer not in layers:
            raise InputError(f"{path}: no layer is named '{only_layer}'. It has {', '.join(layers)}")
        if only_layer is None and len(layers) > 1:
            notes.append(f"All the layers are read: {', '.join(layers)}. --layer picks one.")
        for layer in layers if only_layer is None else [only_layer]:
            with warnings.catch_warnings(action="ignore"):  # of measures, which are not needed
                about, _, shapes, columns = pyogrio.raw.read(path.absolute(), layer, max_features=MAX_FEATURES + 1)
            if len(shapes) > MAX_FEATURES:
                raise InputError(f"{path}: its layer '{layer}' is over the limit of {MAX_FEATURES} features")
            geometries = shapely.force_3d(shapely.from_wkb(shapes))
            if system := about["crs"] if "undefined" not in str(about["crs"])[:40].lower() and about["crs"] else crs:
                geometries = shapely.transform(geometries, partial(_reprojected, crs=system), include_z=True)
            else:
                notes.append(f"'{layer}' names no coordinate system, and is taken as WGS 84. --crs gives another.")
            for row, geometry in enumerate(geometries):
                properties = {name: values[row] for name, values in zip(about["fields"], columns, strict=True)}
                yield {"geometry": geometry.__geo_interface__ if geometry else None, "properties": properties}
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{path}: {str(error).split('; It might help')[0]}") from error


def _reprojected(points: Array, crs: str) -> Array:
    return np.column_stack([to_degrees(points[:, :2], crs), points[:, 2]])


def unwrapped(lon: Array, near_lon: Array | float) -> Array:
    """Longitudes that may pass 180, so that a shape on the date line is not drawn round the world."""
    return np.asarray(near_lon + wrap_deg(lon - near_lon))


def write_layers(path: Path, layers: Mapping[str, Layer]) -> None:
    """The extension picks the format. Only a GeoPackage holds more than one layer."""
    shapely = load_shapely()
    import pyogrio

    driver = DRIVERS[path.suffix.lower()]
    with tempfile.TemporaryDirectory() as folder:
        made = Path(folder) / f"survey{path.suffix.lower()}"
        for name, layer in layers.items():
            cells = {field: _field(field, values, driver == "GPKG") for field, values in layer.columns.items()}
            pyogrio.raw.write(
                str(made),
                shapely.to_wkb(layer.geometries),
                list(cells.values()),
                list(cells),
                layer=name,
                driver=driver,
                geometry_type=layer.kind,
                crs="EPSG:4326",
                promote_to_multi=layer.kind.startswith("Multi"),
                dataset_options={"VERSION": "1.2"} if driver == "GPKG" else None,  # older QGIS warns of later ones
                gdal_tz_offsets={field: np.full(len(values), 100) for field, values in cells.items()},  # 100 is UTC
            )
        for part in Path(folder).iterdir():
            with writing(path if part == made else path.with_suffix(part.suffix)) as scratch:
                shutil.copyfile(part, scratch)


def _field(name: str, values: Array, has_dates: bool) -> Array:
    if name.endswith("time"):
        stamps = iso_times(values)
        return np.array([each[:-1] for each in stamps], "datetime64[ms]") if has_dates else np.array(stamps, object)
    if values.dtype.kind in "OU":
        return np.array([text.encode(errors="backslashreplace").decode() or None for text in values.tolist()], object)
    return values.round(8 if name.endswith(("lat", "lon")) else 6) if values.dtype.kind == "f" else values
