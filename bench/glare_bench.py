"""Glare: speed beside per-row and scikit-learn peers, and how often each source of heading gets the grade wrong."""

import csv
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from astral import Observer
from astral.sun import zenith_and_azimuth
from click.testing import CliRunner

from bench.measure import Row, cpu_ms, peak_mb
from skyseam.base.arrays import Array
from skyseam.base.sun import sun_position
from skyseam.device.cli import skyseam
from skyseam.drivers.nmea import Decoder
from skyseam.drivers.sim.journeys import Site, survey_flight
from skyseam.drivers.sim.receiver import INSIDE, OUTSIDE, nmea_log
from skyseam.services.bearing.align import align
from skyseam.services.bearing.plane import Plane, azimuth_of
from skyseam.services.files.csv_out import write_table
from skyseam.services.glare.foresee import Mount, Views, foresee, glare_ahead
from skyseam.services.glare.frames import describe_frame
from skyseam.services.tracks.track import Track

VIEWS = 100_000
DAY_S = datetime(2026, 8, 14, tzinfo=UTC).timestamp()
SITE = Site(47.5, -63.0, 0.0)
MOUNTS = [Mount("left", 270, 30, 60, 40), Mount("right", 90, 30, 60, 40)]
# The paper's loggers gave positions alone, about seven a minute from the outside one.
LOGGERS = {
    "5 Hz and 1 Hz": (OUTSIDE, INSIDE, True),
    "positions every 8 s and 5 s": (replace(OUTSIDE, interval_s=8.0), replace(INSIDE, interval_s=5.0), False),
}


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _foreseeing(Path(folder))
        yield from _recognising(Path(folder))
    if find_spec("sklearn"):
        yield _forest()
    for loggers in LOGGERS:
        for (source, where), wrong in wrong_percent(loggers).items():
            yield Row(f"simulated, {loggers}: grade wrong {where}, {source}", wrong, "%")


def _run(*arguments: str) -> None:
    result = CliRunner().invoke(skyseam, ["glare", *arguments])
    assert result.exit_code == 0, result.output


def _foreseeing(folder: Path) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    utc_s = DAY_S + 3600 * rng.uniform(11, 21, VIEWS)  # all by day, since a view at night costs nothing
    lat, lon, azimuth_deg = rng.uniform(45, 49, VIEWS), rng.uniform(-66, -60, VIEWS), rng.uniform(0, 360, VIEWS)
    places = [(Observer(*at), datetime.fromtimestamp(t, UTC)) for t, *at in np.column_stack([utc_s, lat, lon]).tolist()]
    peer = "astral, sun positions alone"
    theirs = cpu_ms(lambda: [zenith_and_azimuth(*place) for place in places], 2)

    def ours() -> object:
        return foresee(Views(*sun_position(utc_s, lat, lon), azimuth_deg, 30.0, 60.0, 40.0))

    yield Row("foresee 100,000 views", cpu_ms(ours, 3), peer=peer, theirs=theirs, goal="faster")
    yield Row("foresee 100,000 views, memory", peak_mb(ours), "MB")
    pointing = {"camera_depression_deg": 30.0, "hfov_deg": 60.0, "vfov_deg": 40.0}
    columns = {"time": utc_s, "lat": lat, "lon": lon, "camera_azimuth_deg": azimuth_deg}
    write_table(folder / "views.csv", columns | {name: np.full(VIEWS, value) for name, value in pointing.items()})
    predict = ("predict", f"{folder}/views.csv", "--out", f"{folder}/glare.csv")
    by_rows = cpu_ms(lambda: _sun_row_by_row(folder / "views.csv", folder / "sun.csv"), 2)
    yield Row("glare predict, 100,000 views, CSV to CSV", cpu_ms(lambda: _run(*predict), 2), "ms", peer, by_rows)
    live = cpu_ms(lambda: [glare_ahead(DAY_S + 54_000, 47.5, -63, 10, MOUNTS, 5, 8, 200) for _ in range(100)]) / 100
    yield Row("live glare of two cameras", live)


def _sun_row_by_row(views: Path, out: Path) -> None:
    with views.open(newline="") as source, out.open("w", newline="") as sink:
        writer = csv.writer(sink)
        for row in csv.DictReader(source):
            sun = zenith_and_azimuth(
                Observer(float(row["lat"]), float(row["lon"])), datetime.fromisoformat(row["time"])
            )
            writer.writerow([row["time"], row["lat"], row["lon"], *sun])


def _recognising(folder: Path) -> Iterator[Row]:
    ripples = np.random.default_rng(0).normal(110, 25, (750, 250, 1)) * [1.2, 1.0, 0.8]
    path = folder / "sea.jpg"
    cv2.imwrite(str(path), cv2.resize(np.clip(ripples, 0, 255).astype(np.uint8), (4000, 3000)))

    def histogram() -> object:
        return cv2.calcHist([cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2GRAY)], [0], None, [256], [0, 256])

    ours = cpu_ms(lambda: describe_frame(path))
    yield Row("classify a 12-megapixel JPEG", ours, peer="OpenCV, read and histogram alone", theirs=cpu_ms(histogram))


def _forest() -> Row:
    from skyseam.services.glare.learners import cascade_stages, fit

    features = np.random.default_rng(0).random((2000, 12))
    labels = (features[:, :3].sum(axis=1) > 1.5).astype(int)
    model = fit("forest", features, labels, ("none", "glare"), list("abcdefghijkl"), 0)
    forest, scaled = cascade_stages(model.scaling(features), labels, 0)["any"]
    ours, theirs = cpu_ms(lambda: model.probabilities(features[:2])), cpu_ms(lambda: forest.predict_proba(scaled[:2]))
    return Row("a trained forest on two cameras", ours, peer="scikit-learn", theirs=theirs)


def wrong_percent(loggers: str, flights: int = 12) -> dict[tuple[str, str], float]:
    """By source of heading, on the transects and over the whole flight, in winds of 5 to 15 m/s.

    The truth is the untrained model given the true heading and bank, and every source is given the true wind.
    """
    *models, with_velocity = LOGGERS[loggers]
    wrong: dict[tuple[str, str], list[Array]] = {}
    for seed in range(flights):
        rng = np.random.default_rng(seed)
        start_s = DAY_S + 3600 * (12 + 8 * seed // flights) + 60 * int(rng.integers(40))
        wind = {"wind_mps": rng.uniform(5, 15), "wind_from_deg": rng.uniform(0, 360)}
        journey = survey_flight(SITE, start_s, seed=seed, **wind)
        logs = [nmea_log(journey, replace(model, seed=seed), start_s, journey.duration_s) for model in models]
        tracks = [Track.decoded([log], Decoder(live=False)) for log in logs]
        outside, inside = tracks if with_velocity else [Track.of(t.utc_s, t.lat, t.lon) for t in tracks]
        utc_s = start_s + np.arange(130, journey.duration_s - 100)
        pose = journey.pose(utc_s)
        paper, ours = (align(outside, inside, method).bearings.at(utc_s) for method in ("paper", "smoother"))
        attitudes = {
            "truth": (pose.heading_deg, pose.bank_deg),
            "one raw receiver": (_raw_course_deg(outside, utc_s), 0.0),
            "the paper's alignment": (paper.course_deg, 0.0),
            "our alignment": (ours.heading_deg, ours.bank_deg),
        }
        grades = {
            source: glare_ahead(utc_s, pose.latitude_deg, pose.longitude_deg, heading, MOUNTS, bank, **wind).grade
            for source, (heading, bank) in attitudes.items()
        }
        truth = grades.pop("truth")
        for where, when in {"on transects": np.abs(pose.bank_deg) < 3, "in all": np.s_[:]}.items():
            for source, grade in grades.items():
                wrong.setdefault((source, where), []).append((grade != truth)[when])
    return {key: 100 * float(np.concatenate(each).mean()) for key, each in wrong.items()}


def _raw_course_deg(track: Track, utc_s: Array) -> Array:
    """The receiver's own course, or else the direction between the fixes either side."""
    steps = np.diff(Plane.about(SITE.latitude_deg, SITE.longitude_deg).project(track.lat, track.lon)[0])
    before = np.searchsorted(track.utc_s, utc_s, side="right") - 1
    return np.where(np.isfinite(track.course_deg[before]), track.course_deg[before], azimuth_of(steps[before]))
