"""Where the sun showed on the UV sensor through a day, from a data folder or a list of images."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array, direction
from skyseam.base.errors import InputError
from skyseam.base.sun import sun_position
from skyseam.services.calibrate.sources import FileSource, StoredSource
from skyseam.services.files import TimeHints, listed_path, read_table
from skyseam.services.hdr import Hdr, SensorCalibration
from skyseam.services.optics import Calibration, find_sun, self_calibrate
from skyseam.services.recording import DataFolder
from skyseam.services.store import StoredCapture

LOWEST_SUN_DEG = 3.0  # lower, refraction depends on the weather
RIM_ROOM_DEG = 5.0  # a tilted mirror shows the sun this far above its nominal top
ENOUGH_SIGHTINGS = 60
MOST_SEARCHED = 600


@dataclass(frozen=True)
class Shot:
    utc_s: float
    latitude_deg: float
    longitude_deg: float
    load: Callable[[], Hdr]


@dataclass(frozen=True, eq=False)
class Sightings:
    calibration: Calibration  # with the mirror by which they were found
    pixels: Array
    directions: Array  # where the sun really was
    searched: int
    view: Hdr  # one capture, to draw on


def stored_shots(
    folder: DataFolder, site: tuple[float, float] | None, known: Calibration
) -> tuple[list[Shot], Calibration]:
    """The captures of a standing rig whose time is trusted, and `known` with what the daemon found by itself."""
    captures = [c for c in folder.captures() if "uv" in c.bands and c.cause != "route" and c.time_source != "system"]
    if not captures:
        raise InputError(f"{folder.path}: no stored UV image has a confirmed time. Record a sunny day in station mode")
    if (site := site or folder.site()) is None:
        raise InputError(f"{folder.path}: its captures have no position. Give --site")
    shots = [Shot(capture.utc_s, *site, partial(folder.image, capture)) for capture in captures]
    return shots, with_found(folder, captures, known)


def with_found(folder: DataFolder, captures: Sequence[StoredCapture], known: Calibration) -> Calibration:
    """`known`, with what the daemon had found by itself by the last of these captures."""
    last = captures[-1]
    known = known.with_camera("uv", last.cameras.get("uv", {}).get("id"), folder.image(last).log.shape)
    if name := next((capture.calibration for capture in reversed(captures) if capture.calibration), None):
        found = folder.calibration(name)
        if known.mirror is None:
            struts = found.struts if known.struts is None else known.struts
            known = replace(known, mirror=found.mirror, struts=struts).for_lens(known.lens)
        if known.registration is None and (green := found.cameras.get("green")):
            known = known.with_camera("green", green.camera_id, (green.height, green.width))
            known = replace(known, registration=found.registration)
    return known


def stored_view(folder: DataFolder, known: Calibration) -> tuple[StoredSource, Calibration] | None:
    """The last sound capture of a standing rig, or failing that the last, in place of the camera."""
    if not (captures := [each for each in folder.captures() if "uv" in each.bands and each.cause != "route"]):
        return None
    sound = {row[0] for row in folder.station_skylines(folder.edition) if set(row[-1].split()) <= {"no_green"}}
    captures = [each for each in captures if each.id in sound] or captures
    return StoredSource(folder.image(captures[-1]), captures[-1]), with_found(folder, captures, known)


def listed_shots(listing: Path, site: tuple[float, float], hints: TimeHints, sensor: SensorCalibration) -> list[Shot]:
    """From a table of `file` and `time`. Each file is an image or a bracket's folder, relative to the table."""
    table = read_table(listing, ["file", "time"])
    if not len(table):
        raise InputError(f"{listing}: lists no images")
    shots = []
    for row, (name, utc_s) in enumerate(zip(table.text("file"), table.times("time", hints), strict=True)):
        if not np.isfinite(utc_s):
            raise table.error(row, "time", "is missing")
        path = listed_path(listing.parent, name)
        if not (name and path.exists()):
            raise table.error(row, "file", "does not exist")
        shots.append(Shot(utc_s, *site, partial(_load, path, sensor)))
    return shots


def sight_sun(
    shots: Sequence[Shot], calibration: Calibration, watch: Callable[[list[int]], Iterable[int]] = iter
) -> Sightings:
    """Search the shots that could show the sun, spread over the whole record, until there are enough sightings."""
    places = np.array([(shot.utc_s, shot.latitude_deg, shot.longitude_deg) for shot in shots]).reshape(-1, 3)
    azimuth_deg, elevation_deg = sun_position(*places.T)
    top_deg = calibration.mirror.top_deg if calibration.mirror else 90.0
    likely = np.flatnonzero((elevation_deg > LOWEST_SUN_DEG) & (elevation_deg < top_deg + RIM_ROOM_DEG))
    if not len(likely):
        raise InputError("at none of these times was the sun in view. Check the times and the site")
    shown = shots[likely[np.argmax(elevation_deg[likely])]].load()
    calibration = self_calibrate(shown, known=calibration)
    assert calibration.mirror is not None
    pixels, searched = {}, 0
    for index in watch(np.random.default_rng(0).permutation(likely)[:MOST_SEARCHED].tolist()):
        uv, searched = shots[index].load(), searched + 1
        calibration.check_camera("uv", None, uv.log.shape)
        if (pixel := find_sun(uv, calibration.mirror, calibration.struts)) is not None:
            pixels[index], shown = pixel, uv
        if len(pixels) == ENOUGH_SIGHTINGS:
            break
    directions = direction(azimuth_deg[list(pixels)], elevation_deg[list(pixels)])
    return Sightings(calibration, np.array(list(pixels.values())), directions, searched, shown)


def _load(path: Path, sensor: SensorCalibration) -> Hdr:
    return FileSource("uv", path).view(sensor)
