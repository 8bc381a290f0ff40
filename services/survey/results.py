"""A flown survey as GIS layers: the track, its legs, the photos, the marks, and each transect's area and loss."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.bearing import Bearings, Plane, azimuth_of, cartesian_m, geodetic_deg, towards
from skyseam.services.files import write_table
from skyseam.services.glare import ANGLES, LENS, Exposures
from skyseam.services.glare.foresee import Glare
from skyseam.services.survey.effort import Transects, passes
from skyseam.services.survey.footprints import footprints
from skyseam.services.survey.gis import Layer, load_shapely, unwrapped, write_layers

RANGE_HEIGHTS = 10.0  # how far a footprint reaches, unless the user says: down to 5.7 degrees below the horizon
TABLES = ("photos", "transects", "marks")


@dataclass(frozen=True, eq=False)
class Camera:
    """What one camera took; or, with no `files`, what one window showed each second."""

    name: str
    exposures: Exposures
    height_m: Array  # above the water
    foreseen: Glare
    files: Array | None = None
    seen: Sequence[Mapping[str, Any] | None] | None = None  # each photo's row of `glare classify`; None if unreadable

    def columns(self) -> dict[str, Array]:
        flown, view, count = self.exposures.flown, self.exposures.views.columns(), len(self.exposures)
        seen = [row or {} for row in self.seen or [None] * count]
        seen_glare = np.array([row.get("glare") or "" for row in seen], object)
        return {
            "file": np.full(count, "", object) if self.files is None else self.files,
            "camera": np.full(count, self.name, object),
            **{name: values for name, values in flown.columns().items() if name in ("time", "lat", "lon", "alt_m")},
            "height_m": self.height_m,
            "course_deg": flown.course_deg,
            "heading_deg": flown.heading_deg,
            "heading_sigma_deg": flown.heading_sigma_deg,
            **{name: view[name] for name in (*ANGLES, *LENS, "sun_azimuth_deg", "sun_elevation_deg")},
            "foreseen_glare": self.foreseen.grade.astype(object),
            "foreseen_lost_share": self.foreseen.level,
            "water": np.array([("yes" if row.get("glare") else "no") if row else "" for row in seen], object),
            "seen_glare": seen_glare,
            "seen_lost_share": np.where(seen_glare == "", np.nan, np.array([r.get("lost_share") for r in seen], float)),
        }


def plane_of(track: Bearings) -> Plane:
    return Plane.about(*geodetic_deg(cartesian_m(track.lat, track.lon).mean(axis=0)))


@dataclass(frozen=True, eq=False)
class Results:
    track: Bearings
    transects: Transects
    cameras: Sequence[Camera]
    marks: Mapping[str, Array]  # `time` and `text`
    range_m: float | None = None

    def write(self, folder: Path) -> list[Path]:
        layers = self.layers
        write_layers(folder / "survey.gpkg", {name: layer for name, layer in layers.items() if len(layer.geometries)})
        for name in TABLES:
            write_table(folder / f"{name}.csv", layers[name].columns)
        return [folder / "survey.gpkg", *(folder / f"{name}.csv" for name in TABLES)]

    @cached_property
    def layers(self) -> dict[str, Layer]:
        views, patches, on = self._views()
        is_photo = views["file"] != ""
        photos = {name: values[is_photo] for name, values in views.items()}
        has_patch = np.isfinite(photos["area_m2"])
        totals, covered = self._totals(views, patches, on)
        is_covered = totals["area_km2"] > 0
        return {
            "surveyed": self._layer("MultiPolygon", covered[is_covered], _rows(totals, is_covered)),
            "footprints": self._layer("Polygon", patches[is_photo][has_patch], _rows(photos, has_patch)),
            "transects": self._layer("LineString", self.transects.lines(), totals),
            "track": self._runs([(-1, rows) for rows in self.track.stretches() if rows.stop - rows.start > 1], False),
            "legs": self._runs(self._passes, True),
            "photos": self._points(photos),
            "marks": self._points(self._mark_columns(photos)),
        }

    @cached_property
    def _projected(self) -> tuple[Array, Array]:
        """The track's positions, and a metre northwards at each."""
        return self.transects.plane.project(self.track.lat, self.track.lon)

    @cached_property
    def _passes(self) -> list[tuple[int, slice]]:
        return passes(self.track, self.transects.at(self.track))

    def _layer(self, kind: str, shapes: Array, columns: Mapping[str, Array]) -> Layer:
        plane = self.transects.plane

        def in_degrees(points: Array) -> Array:
            lat, lon = plane.locate(points[:, 0] + 1j * points[:, 1])
            return np.column_stack([unwrapped(lon, plane.lon), lat])

        return Layer(kind, load_shapely().transform(shapes, in_degrees), columns)

    def _points(self, columns: Mapping[str, Array]) -> Layer:
        points = load_shapely().points(unwrapped(columns["lon"], self.transects.plane.lon), columns["lat"])
        points[np.isnan(columns["lat"])] = None
        return Layer("Point", points, columns)

    def _length_m(self, rows: slice) -> float:
        positions, north = self._projected
        return float((abs(np.diff(positions[rows])) / abs(north[rows][1:])).sum())

    def _runs(self, runs: Sequence[tuple[int, slice]], are_legs: bool) -> Layer:
        shapely, track, positions = load_shapely(), self.track, self._projected[0]
        parts = [rows for _, rows in runs]
        columns = {
            "time": np.array([track.utc_s[rows.start] for rows in parts]),
            "end_time": np.array([track.utc_s[rows.stop - 1] for rows in parts]),
            "length_km": np.array([self._length_m(rows) / 1e3 for rows in parts]),
        }
        if are_legs:
            columns["transect"] = self.transects.names_of(np.array([index for index, _ in runs], int))
            for name in ("course_deg", "heading_deg"):
                sums = np.array([np.nansum(towards(getattr(track, name)[rows])) for rows in parts], complex)
                columns[name] = np.where(sums == 0, np.nan, azimuth_of(sums))
            columns["speed_mps"] = np.array([track.speed_mps[rows].mean() for rows in parts])
        lines = [shapely.linestrings(positions[rows].real, positions[rows].imag) for rows in parts]
        return self._layer("LineString", np.array(lines, object), columns)

    def _views(self) -> tuple[dict[str, Array], Array, Array]:
        """Every camera's rows, their footprints and their transects."""
        shapely, blocks, patches, on = load_shapely(), [], [], []
        for camera in self.cameras:
            flown, height_m = camera.exposures.flown, camera.height_m
            placed = np.isfinite(flown.lat)
            below, north = np.full((2, len(flown)), np.nan, complex)
            below[placed], north[placed] = self.transects.plane.project(flown.lat[placed], flown.lon[placed])
            range_m = np.full(len(flown), self.range_m) if self.range_m else RANGE_HEIGHTS * height_m
            patches.append(footprints(camera.exposures.views, below, north, height_m, range_m))
            on.append(self.transects.at(flown))
            area_m2 = shapely.area(patches[-1]) / abs(north) ** 2
            blocks.append(camera.columns() | {"transect": self.transects.names_of(on[-1]), "area_m2": area_m2})
        columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        return columns, np.concatenate(patches), np.concatenate(on)

    def _totals(self, views: Mapping[str, Array], patches: Array, on: Array) -> tuple[dict[str, Array], Array]:
        """A row for each transect, and the water that was in view from it. Overlaps count once."""
        shapely, transects, count = load_shapely(), self.transects, len(self.transects)
        counted = np.isfinite(views["area_m2"]) & (views["water"] != "no")

        def total(which: Array, values: Array | None = None) -> Array:
            which = which & (on >= 0)
            return np.bincount(on[which], None if values is None else values[which], count)

        def lost_share(name: str) -> Array:
            known = counted & np.isfinite(views[name])
            area_m2 = total(known, views["area_m2"])
            return np.asarray(total(known, views["area_m2"] * views[name]) / np.where(area_m2 > 0, area_m2, np.nan))

        covered = np.array([shapely.union_all(patches[counted & (on == index)]) for index in range(count)], object)
        lat, lon = transects.plane.locate(transects.ends)
        scale = abs(transects.plane.project(lat, lon)[1]).mean(axis=1)
        is_unknown = (total(counted) == 0) & (total(np.isnan(views["area_m2"])) > 0)
        area_km2 = np.where(is_unknown, np.nan, shapely.area(covered) / scale**2 / 1e6)
        foreseen, seen = lost_share("foreseen_lost_share"), lost_share("seen_lost_share")
        lost = np.where(np.isnan(seen), foreseen, seen)
        is_photo = views["file"] != ""
        start_s, end_s, flown_share = self._flown()
        length_km = abs(np.diff(transects.ends))[:, 0] / scale / 1e3
        columns = {
            "transect": transects.names,
            "time": start_s,
            "end_time": end_s,
            "lat": lat[:, 0],
            "lon": lon[:, 0],
            "end_lat": lat[:, 1],
            "end_lon": lon[:, 1],
            "length_km": length_km,
            "flown_km": length_km * flown_share,
            "photos": total(is_photo),
            "photos_counted": total(is_photo & counted),
            "area_km2": area_km2,
            "foreseen_lost_share": foreseen,
            "seen_lost_share": seen,
            "lost_share": lost,
            "clear_area_km2": np.where(area_km2 == 0, 0, area_km2 * (1 - lost)),
        }
        return columns, covered

    def _flown(self) -> tuple[Array, Array, Array]:
        """When each transect was begun and left for good, and the share of its length that was flown at all."""
        start_s, end_s = np.full((2, len(self.transects)), np.nan)
        flown = np.zeros((len(self.transects), 1000), bool)
        for index, rows in self._passes:
            start_s[index] = np.fmin(start_s[index], self.track.utc_s[rows.start])
            end_s[index] = self.track.utc_s[rows.stop - 1]
            along = self.transects.along(np.array([index]), self._projected[0][rows]).real
            half_step = np.ptp(along) / (len(along) - 1) / 2
            first, last = (np.clip([along.min() - half_step, along.max() + half_step], 0, 1) * 1000).round().astype(int)
            flown[index, first:last] = True
        return start_s, end_s, flown.mean(axis=1)

    def _mark_columns(self, photos: Mapping[str, Array]) -> dict[str, Array]:
        """With the photo that was taken nearest in time."""
        at = self.track.at(self.marks["time"])
        timed = np.flatnonzero(np.isfinite(photos["time"]))
        files, lags_s = np.full(len(at), "", object), np.full(len(at), np.nan)
        for row in np.flatnonzero(np.isfinite(at.utc_s)) if len(timed) else ():
            nearest = timed[abs(photos["time"][timed] - at.utc_s[row]).argmin()]
            files[row], lags_s[row] = photos["file"][nearest], photos["time"][nearest] - at.utc_s[row]
        place = {name: at.columns()[name] for name in ("time", "lat", "lon", "alt_m", "heading_deg")}
        transects = self.transects.names_of(self.transects.at(at))
        return {"text": self.marks["text"], **place, "transect": transects, "file": files, "photo_after_s": lags_s}


def _rows(columns: Mapping[str, Array], which: Array) -> dict[str, Array]:
    return {name: values[which] for name, values in columns.items()}
