"""Describing a frame and finding its place, against matching ORB features by brute force."""

from collections.abc import Iterator
from functools import partial
from itertools import count

import cv2
import numpy as np

from bench.measure import Row, cpu_ms, peak_mb
from skyseam.base.arrays import Array
from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.journeys import Site, route
from skyseam.drivers.sim.world import World
from skyseam.services.optics.panorama import Panorama
from skyseam.services.places.compass import rotation_between
from skyseam.services.places.descriptors import Description, describe_frame, describe_panorama
from skyseam.services.places.evidence import TOLERANCE, lead_over_rivals
from skyseam.services.places.place_map import PlaceMap
from skyseam.services.places.route import MAX_ROUTE_PLACES, RouteRecogniser
from skyseam.services.places.search import search

NOON_UTC_S = 1_782_043_200.0


def _frame(rng: np.random.Generator) -> Array:
    """640 x 360, with corners enough for the 500 features that ORB finds in a photograph."""
    image = np.full((360, 640, 3), 128, np.uint8)
    for _ in range(400):
        box = (*rng.integers(0, (640, 360)).tolist(), *rng.integers(8, 80, 2).tolist())
        cv2.rectangle(image, box, rng.integers(0, 256, 3).tolist(), cv2.FILLED)
    return np.clip(rng.normal(image, 3), 0, 255).astype(np.uint8)


def _map_of(views: list[Description], places: int) -> PlaceMap:
    """The work of a search does not depend on what the places show, so a few views may fill a large map."""
    made = PlaceMap()
    for place in range(places):
        made.add(str(place), views[place % len(views)])
    return made


def _frame_rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    frames = [_frame(rng) for _ in range(100)]
    query, views = np.roll(frames[50], 40, axis=1), [describe_frame(frame) for frame in frames]
    places = _map_of(views, 10_000)

    def ours() -> None:
        found = search(places, describe_frame(query))
        place = int(found.places[(found.distances() @ places.kind.prior_weights()).argmin()])
        lead_over_rivals(places, found, place, TOLERANCE)
        assert place % len(views) == 50

    orb, matcher = cv2.ORB.create(), cv2.BFMatcher(cv2.NORM_HAMMING)
    stored = [orb.detectAndCompute(frame, None)[1] for frame in frames]

    def theirs() -> None:
        wanted = orb.detectAndCompute(query, None)[1]
        for offered in stored:
            matcher.match(wanted, offered)

    name = "Describe a 640x360 frame and find it among 10,000 places"
    yield Row(name, cpu_ms(ours, 20), peer="OpenCV ORB, 100 frames", theirs=cpu_ms(theirs), goal="10 times")

    def build_and_search(size: int) -> None:
        search(_map_of(views, size), views[0])

    for size in (1_000, 10_000):
        kilobytes = 1e3 * peak_mb(partial(build_and_search, size)) / size
        yield Row(f"Peak memory a place, to build and search a map of {size:,}", kilobytes, "kB", goal="no growth")


def _panorama_rows() -> Iterator[Row]:
    world, grid, captures = World(route(Site(), NOON_UTC_S)), Grid(130, 720), []
    for utc_s in NOON_UTC_S + 10.0 * np.arange(8):
        uv, sky = np.log(world.light("uv", grid, utc_s).radiance), world.sky_mask(grid, utc_s)
        skyline = grid.elevations_deg[sky.argmin(0)]
        captures.append((Panorama(uv, None, np.ones_like(sky), np.zeros_like(sky)), skyline))
    recogniser = RouteRecogniser(_map_of([describe_panorama(*capture) for capture in captures], MAX_ROUTE_PLACES))
    numbers = count()

    def observe() -> None:
        number = next(numbers)
        assert recogniser.observe(*captures[number % 4], 1.0, float(number), number).moved

    yield Row(f"Recognise a 720x130 panorama among {MAX_ROUTE_PLACES:,} places", cpu_ms(observe, 16))
    yield Row("Skyline compass, 720 columns", cpu_ms(lambda: rotation_between(captures[0][1], captures[1][1]), 20))


def rows() -> Iterator[Row]:
    yield from _frame_rows()
    yield from _panorama_rows()
