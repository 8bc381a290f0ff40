"""`skyseam survey`: a flight and its photos, into a GeoPackage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import click
import numpy as np

from skyseam.base.arrays import known_median
from skyseam.base.errors import InputError
from skyseam.device.commands.common import (
    EXISTING,
    EXISTING_FILE,
    EXISTING_FOLDER,
    NEW_FOLDER,
    Summary,
    command,
    progress,
)
from skyseam.device.commands.encoder import encoder_option
from skyseam.device.commands.flight_options import Aircraft, aircraft_options, clock_offset_option, photo_mount
from skyseam.device.commands.glare.classify import describe_frames
from skyseam.device.commands.glare.options import cloud_option, model_option, transect_options
from skyseam.device.commands.options import time_options, worker_options
from skyseam.services.batch import Workers
from skyseam.services.bearing import Alignment, Shots
from skyseam.services.files import TimeHints, is_data_folder, refuse_to_overwrite
from skyseam.services.glare import MAX_HEADING_SIGMA_DEG, Exposures, Mount, load_predictor
from skyseam.services.glare.foresee import Predictor, foresee
from skyseam.services.survey import (
    TABLES,
    Camera,
    Results,
    Transects,
    load_shapely,
    plane_of,
    read_marks,
    read_survey,
    tag_photos,
    write_geo_txt,
)
from skyseam.services.tracks import Photos

EXAMPLE = """skyseam survey cockpit.nmea --photos right/ --mount right=90,30 --transects lines.shp --out results
skyseam survey drone-photos/ --timezone Europe/Rome --out results"""
METRES = click.FloatRange(0, 1e5, min_open=True)


@dataclass(frozen=True)
class _Folder:
    name: str
    shots: Shots
    photos: Photos
    mount: Mount | None


@dataclass(frozen=True)
class _Conditions:
    height_m: float | None
    water_level_m: float | None
    cloud: float | None
    predictor: Predictor

    def camera(self, name: str, exposures: Exposures, photos: Photos | None, notes: list[str]) -> Camera:
        height_m = exposures.flown.alt_m - (self.water_level_m or 0)
        if self.height_m:
            height_m = np.full(len(exposures), self.height_m)
        elif photos and self.water_level_m is None and (is_own := np.isfinite(photos.pose["height_m"])).any():
            height_m = np.where(is_own, photos.pose["height_m"], height_m)
            notes.append(f"{name}: the water is taken to be level with the take-off point. Else give --height-m.")
        elif name and self.water_level_m is None and (usual_m := known_median(height_m)) > 0:
            notes.append(f"{name}: the water is taken to be at sea level, {usual_m:.0f} m below. See --water-level-m.")
        views = replace(exposures.views, cloud_cover=np.nan if self.cloud is None else self.cloud)
        return Camera(name, exposures, height_m, self.predictor(views), photos.names() if photos else None)


@command(EXAMPLE)
@click.argument("outside", metavar="FLIGHT", type=EXISTING)
@click.argument("inside", type=EXISTING, required=False)
@click.option("--out", type=NEW_FOLDER, required=True, help="A folder for survey.gpkg, its tables as CSV, and geo.txt.")
@click.option("--photos", type=EXISTING_FOLDER, multiple=True, help="One camera's photos. Repeat it for several.")
@click.option(
    "--camera", "cameras", multiple=True, help="The mount of each --photos; else the one named as the folder."
)
@clock_offset_option
@click.option("--photos-out", type=NEW_FOLDER, help="Copy the photos here, with their place and angles written in.")
@click.option("--transects", type=EXISTING_FILE, help="The planned lines; else the track's straight legs.")
@transect_options
@click.option("--corridor-m", type=METRES, help="How far off a line still counts; else 5 s of flight.")
@click.option("--marks", type=EXISTING_FILE, help="A CSV of time and text, besides a data folder's own marks.")
@click.option("--water-level-m", type=click.FloatRange(-500, 6000), help="Of a lake, on the log's altitudes; else 0.")
@click.option("--height-m", type=METRES, help="Above the water, in place of the log's and the photos'.")
@click.option("--range-m", type=METRES, help="How far from the aircraft a footprint reaches; else ten heights.")
@click.option("--skip-seen", is_flag=True, help="Do not look at the pictures, which takes most of the time.")
@encoder_option
@cloud_option
@model_option
@worker_options
@time_options
@aircraft_options
def survey(
    outside: Path,
    inside: Path | None,
    out: Path,
    photos: tuple[Path, ...],
    cameras: tuple[str, ...],
    clock_offset_s: float | None,
    photos_out: Path | None,
    transects: Path | None,
    reading: dict[str, Any],
    corridor_m: float | None,
    marks: Path | None,
    range_m: float | None,
    skip_seen: bool,
    encoder: Path | None,
    model: Path | None,
    workers: Workers,
    hints: TimeHints,
    aircraft: Aircraft,
    **given: Any,
) -> Summary:
    """Turn a flight and its photos into a GeoPackage, with each transect's area and its share lost to glare.

    FLIGHT is a unit's data folder, a log, or a folder of geotagged photos. INSIDE is a second receiver's log.
    """
    load_shapely()
    if out.suffix.lower() == ".gpkg":
        raise click.UsageError(f"--out is a folder, which gets survey.gpkg and more. Try --out {out.with_suffix('')}")
    inputs = [path for path in (outside, inside, transects, marks) if path]
    refuse_to_overwrite([out / name for name in ("survey.gpkg", "geo.txt", *map("{}.csv".format, TABLES))], inputs)
    is_photos = outside.is_dir() and not is_data_folder(outside)
    folders = _folders(photos or (outside,) * is_photos, cameras, aircraft, hints, clock_offset_s)
    if photos_out and not folders:
        raise click.UsageError("--photos-out needs --photos")
    plan = read_survey(transects, **reading) if transects else None
    if plan and not plan.lines:
        raise InputError(f"{transects}: it holds an area. Give the lines, as 'skyseam glare plan' writes them")
    marked = read_marks(outside, marks, hints)
    conditions = _Conditions(**given, predictor=load_predictor(model) if model else foresee)

    alignment, notes = _aligned(aircraft, outside, inside, folders, hints)
    track, plane = alignment.bearings, plane_of(alignment.bearings)
    lines = Transects.planned(plan, plane, track, corridor_m) if plan else Transects.found(plane, track)
    views, failed = [], []
    for index, folder in enumerate(folders):
        clock = "outside" if folder.shots.path.samefile(outside) else None
        exposures = Exposures.of(folder.shots.bearings(alignment, clock, notes), folder.mount, folder.photos)
        views.append(conditions.camera(folder.name, exposures, folder.photos, notes))
        if not skip_seen:
            outcomes = list(describe_frames(folder.photos.paths, workers, out / f"seen-{index}", None, encoder, notes))
            views[-1] = replace(views[-1], seen=[outcome.result for outcome in outcomes])
            failed += [outcome.error for outcome in outcomes if outcome.error]
    for mount in () if folders else aircraft.mounts.values() or [None]:
        views.append(conditions.camera(mount.name if mount else "", Exposures.of(track, mount, None), None, notes))

    results = Results(track, lines, views, marked, range_m)
    wrote = results.write(out)
    if folders:
        notes += write_geo_txt(out / "geo.txt", [(f.photos, v.exposures) for f, v in zip(folders, views, strict=True)])
        wrote.append(out / "geo.txt")
    for folder, view in zip(folders, views, strict=True) if photos_out and folders else ():
        target = Path(photos_out or "", folder.name if len(folders) > 1 else "")
        failed += tag_photos(folder.photos, view.exposures, target, partial(progress, unit="photos"))[1]
        wrote.append(target)
    notes += [*(plan.drawing.notes if plan else ()), *alignment.summary()["notes"], *_gaps(results)]
    return _totals(results) | {"wrote": wrote, "notes": list(dict.fromkeys(notes)), "failed": failed}


def _folders(
    paths: Sequence[Path], cameras: Sequence[str], aircraft: Aircraft, hints: TimeHints, ahead_s: float | None
) -> list[_Folder]:
    if cameras and len(cameras) != len(paths):
        raise click.UsageError("give one --camera for each --photos, in the same order")
    folders = []
    for path, camera in zip_longest(paths, cameras):
        shots = Shots.read(path, hints, ahead_s)
        assert shots.photos
        mount = photo_mount(aircraft.mounts, camera, path, shots.photos.has_gimbal)
        if mount and np.isnan(mount.depression_deg) and not shots.photos.has_gimbal:
            example = f"--mount {mount.name}={mount.azimuth_deg:g},30"
            raise click.UsageError(f"footprints need the camera's depression below the wings, as in {example}")
        folders.append(_Folder(mount.name if mount else path.resolve().name, shots, shots.photos, mount))
    return folders


def _aligned(
    aircraft: Aircraft, outside: Path, inside: Path | None, folders: Sequence[_Folder], hints: TimeHints
) -> tuple[Alignment, list[str]]:
    if not (own := next((folder for folder in folders if folder.shots.path.samefile(outside)), None)):
        return aircraft.align(outside, inside, hints)
    if inside or own.shots.offset_is_given:
        raise click.UsageError("a log or --clock-offset-s needs that log as FLIGHT, with the photos as --photos")
    if own.photos.needs_zone:
        raise InputError(f"{outside}: the photos' times name no zone. Say the camera's with --timezone")
    if not (log := own.photos.log()).track:
        raise InputError(f"{outside}: the photos have no geotags. Give the flight's log, and these as --photos")
    return aircraft.align_tracks(log.track, None, [f"{note}." for note in log.notes])


def _totals(results: Results) -> Summary:
    layers = results.layers
    transects = layers["transects"].columns
    area_km2, clear_km2 = (np.nansum(transects[name]) for name in ("area_km2", "clear_area_km2"))
    return {
        **{name: len(layers[name].geometries) for name in ("photos", "footprints", "marks", "transects")},
        "flown_km": transects["flown_km"].sum(),
        "area_km2": area_km2 or None,
        "lost_percent": 100 * (1 - clear_km2 / area_km2) if area_km2 else None,
    }


def _gaps(results: Results) -> Iterator[str]:
    """What the totals leave out."""
    for camera in results.cameras:
        view, flown = camera.exposures.views.columns(), camera.exposures.flown
        counted = np.isfinite(flown.lat) if camera.files is not None else results.transects.at(flown) >= 0
        lacks = {
            "no field of view (--mount NAME=DEG,DEPRESSION,HFOV,VFOV)": np.isnan(view["hfov_deg"]),
            f"no direction within {MAX_HEADING_SIGMA_DEG:g} degrees": np.isnan(view["camera_azimuth_deg"]),
            "no height above the water (--height-m)": ~(camera.height_m > 0),
        }
        what = f"{camera.name}: {{}} {'seconds' if camera.files is None else 'photos'} have {{}}, and so no footprint."
        if not camera.name:
            yield "There is no area surveyed without --photos or a --mount."
        else:
            yield from (what.format(n, why) for why, rows in lacks.items() if (n := (rows & counted).sum()))
    photos, transects = (results.layers[name].columns for name in ("photos", "transects"))
    if dry := np.count_nonzero(photos["water"] == "no"):
        yield f"{dry} photos show no water, and add nothing to the area."
    if off := np.count_nonzero((photos["transect"] == "") & np.isfinite(photos["lat"])):
        yield f"{off} photos are on no transect, and add nothing to the area. See --transects and --corridor-m."
    if unplaced := np.count_nonzero(np.isnan(results.layers["marks"].columns["lat"])):
        yield f"{unplaced} marks have no place: their times are missing, or not within the log. Check --timezone."
    if not len(results.transects):
        yield "The track has no straight leg. Give the lines with --transects."
    if unflown := np.count_nonzero(transects["flown_km"] == 0):
        yield f"{unflown} of {len(transects['flown_km'])} transects were not flown."
