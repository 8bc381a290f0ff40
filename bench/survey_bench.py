"""A survey's two ends: planning 500 transects, and 10,000 photos to a GeoPackage, beside ExifTool where it is there."""

import json
import resource
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from PIL import Image
from PIL.ExifTags import IFD, Base

from bench.measure import Row, cpu_ms
from skyseam.device.cli import skyseam
from skyseam.drivers.sim.journeys import Site, survey_flight
from skyseam.services.files import write_table

START_S = datetime(2026, 8, 14, 13, tzinfo=UTC).timestamp()
TRANSECTS, PHOTOS, PEER_PHOTOS = 500, 10_000, 500


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _planning(Path(folder))
        yield from _photos(Path(folder))


def _ms(*arguments: object) -> float:
    def run() -> None:
        result = CliRunner().invoke(skyseam, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output

    return cpu_ms(run, 1)


def _planning(folder: Path) -> Iterator[Row]:
    places = np.random.default_rng(0).permutation([(n // 100, n % 100) for n in range(TRANSECTS)])
    lines = [[[-64 + 0.3 * column + end, 47 + 0.01 * row] for end in (0, 0.25)] for column, row in places.tolist()]
    area = [[[-64.5, 47.2], [-63.4, 47.3], [-63.3, 47.8], [-64.2, 47.9]]]
    field = [[[8, 47], [8.02, 47], [8.02, 47.0135], [8, 47.0135]]]
    surveys = {
        "a 1,000 km survey of an area": ("Polygon", area, "--speed-mps", 51),
        "500 shuffled transects, in sorties of 4 h": ("MultiLineString", lines, "--speed-mps", 51, "--max-hours", 4),
        "500 lines over a drone's field": ("Polygon", field, "--speed-mps", 8, "--spacing-m", 3, "--max-hours", 0.5),
    }
    for name, (kind, coordinates, *options) in surveys.items():
        (path := folder / "survey.json").write_text(json.dumps({"type": kind, "coordinates": coordinates}))
        outs = "--out", folder / "plan.gpx", "--out", folder / "plan.html"
        yield Row(f"plan {name}", _ms("glare", "plan", path, "--date", "2026-08-14", *options, *outs))


def write_flight(folder: Path) -> None:
    """A log, and a small photo for each of its seconds."""
    journey = survey_flight(Site(47.5, -63.0, 0.0), START_S, transects=60, wind_mps=8)
    flown = journey.pose(utc_s := START_S + np.arange(PHOTOS + 200.0))
    place = {"lat": flown.latitude_deg, "lon": flown.longitude_deg, "alt_m": np.full(len(utc_s), 250.0)}
    write_table(folder / "log.csv", {"time": utc_s} | place)
    (folder / "photos").mkdir()
    picture, tags = Image.new("RGB", (64, 48)), Image.Exif()
    for number, taken_s in enumerate(utc_s[200:].tolist()):
        stamp = f"{datetime.fromtimestamp(taken_s, UTC):%Y:%m:%d %T}"
        tags[IFD.Exif] = {Base.DateTimeOriginal: stamp, Base.OffsetTimeOriginal: "+00:00"}
        picture.save(folder / f"photos/{number:05}.jpg", exif=tags.tobytes())


def _photos(folder: Path) -> Iterator[Row]:
    write_flight(folder)
    log, photos, mount = folder / "log.csv", folder / "photos", ("--mount", "right=90,45,60,40")
    ours = _ms("align", log, "--at", photos, *mount, "--photos-out", folder / "tagged")
    peer = f"ExifTool -geotag, scaled from {PEER_PHOTOS}"
    yield Row(
        "geotag 10,000 photos", ours, peer=peer, theirs=_exiftool_ms(folder) if shutil.which("exiftool") else None
    )
    if find_spec("pyogrio"):
        ours = _ms("survey", log, "--photos", photos, *mount, "--skip-seen", "--out", folder / "out")
        yield Row("10,000 photos to a GeoPackage, without looking at them", ours)


def _exiftool_ms(folder: Path) -> float:
    """Its time to load the track is counted once."""
    _ms("align", folder / "log.csv", "--out", folder / "log.gpx")

    def run(count: int) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        photos = sorted((folder / "photos").iterdir())[:count]
        tags = "-geotag", folder / "log.gpx", "-geotime<${DateTimeOriginal}+00:00"
        subprocess.run(["exiftool", "-q", *tags, "-o", f"{folder}/peer{count}/", *photos], check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return 1e3 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)

    one = run(1)
    return one + (run(PEER_PHOTOS) - one) * (PHOTOS - 1) / (PEER_PHOTOS - 1)
