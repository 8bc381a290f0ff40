"""Recognising places from a moving vehicle, one panorama at a time, while the map grows."""

import io
import math
import re
import zlib
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.optics import Panorama
from skyseam.services.places.compass import has_landmarks, rotation_between
from skyseam.services.places.descriptors import Description, describe_panorama
from skyseam.services.places.evidence import ACCEPTED_SCORE, TOLERANCE, lead_over_rivals, score_of
from skyseam.services.places.features import panorama_resemblance
from skyseam.services.places.place_map import PlaceMap, read_places
from skyseam.services.places.search import search

MAX_ROUTE_PLACES = 5_000  # about 45 MB, besides a map that was given
_THINNING = 0.85  # the share of a full map that stays
_GOLDEN = (math.sqrt(5) - 1) / 2
RECENT_S = 30.0
_RECENT_PLACES = 4
# The vehicle has not moved if any of skyline, gradients and thumbnail is this alike: the skyline outlasts a change of
# light, and the others serve where the horizon is flat.
_SAME_SPOT = np.array([0.93, 0.9, 0.85])
_HEADING_CONFIDENCE = 0.3  # less than the compass asks alone, since the two views are known to be of one place
_LEFT_BEHIND = 0.5  # the resemblance below which a place is out of sight


@dataclass(frozen=True)
class Sighting:
    place: str | None = None  # the best stored place
    score: float | None = None
    accepted: bool = False  # a revisit
    rotation_deg: float | None = None  # of the nose, clockwise from where it pointed at `place`
    rotation_confidence: float = 0.0
    heading_deg: float | None = None  # from the map alone
    moved: bool = False
    record: bytes | None = None  # if this view became a place: what `RouteRecogniser.restored` needs of it


class RouteRecogniser:
    """When the map is full, old and new ground alike keep a smaller `share` of their places. Those given all stay."""

    def __init__(self, places: PlaceMap | None = None) -> None:
        self.map = PlaceMap() if places is None else places
        self.skipped_records, self.share = 0, 1.0
        self._given = len(self.map)
        self._last_view = PlaceMap()  # the view at which the vehicle last moved
        self._last_place: int | None = None  # the stored place that it showed
        # When each of the newest places was last in view. They close no loop until they have been left behind.
        self._recent_s: deque[float] = deque([-math.inf] * min(len(self.map), _RECENT_PLACES))

    @classmethod
    def restored(cls, records: Iterable[bytes], start: PlaceMap | None = None) -> "RouteRecogniser":
        """The records are added to `start`, except those that it already holds."""
        recogniser = cls(start)
        held = _skylines(recogniser.map)
        recogniser._recent_s.clear()
        for record in records:
            try:
                for name, view, heading_deg in read_places(io.BytesIO(record)):
                    if view["skyline"].tobytes() not in held:
                        recogniser._learn(name, view, heading_deg)
            except InputError:
                recogniser.skipped_records += 1
        recogniser._recent_s.extend([-math.inf] * min(len(recogniser.map), _RECENT_PLACES))
        return recogniser

    def observe(
        self,
        panorama: Panorama,
        elevation_deg: Array,
        confidence: Array | float,
        time_s: float,
        capture_id: int | str,
        heading_deg: float | None = None,
    ) -> Sighting:
        """Column 0 is the vehicle's nose. `heading_deg` is stored with a new place, and never used to find one."""
        view = describe_panorama(panorama, elevation_deg, confidence)
        if not has_landmarks(view["landmarks"].astype(float)):
            return Sighting()  # dark, fogged, covered or featureless: neither a place nor a sign of movement
        newest = np.arange(max(len(self.map) - min(len(self._recent_s), _RECENT_PLACES), 0), len(self.map))
        if (still_at := _same_spot(self.map, view, newest)) is not None:
            self._recent_s[still_at - len(self.map)] = time_s
            return self._seen_at(still_at, view)
        if _same_spot(self._last_view, view, np.arange(len(self._last_view))) is not None:
            return Sighting() if self._last_place is None else self._seen_at(self._last_place, view)

        self._last_view = PlaceMap()
        self._last_view.add(str(capture_id), view, math.nan if heading_deg is None else heading_deg)
        self._leave_places_behind(view, time_s)
        self._last_place, sighting = self._recognise(view)
        if sighting.accepted or not self._learn(str(capture_id), view, self._last_view.headings_deg[0]):
            return sighting
        self._last_place = len(self.map) - 1
        self._recent_s.append(time_s)
        self._last_view.write(record := io.BytesIO())
        return replace(sighting, record=record.getvalue())

    def _learn(self, name: str, view: Description, heading_deg: float) -> bool:
        """Whether the view became a place."""
        while _lot(name) < self.share and len(self.map) - self._given >= MAX_ROUTE_PLACES:
            self.share *= _THINNING
            stays = [place < self._given or _lot(each) < self.share for place, each in enumerate(self.map.names)]
            self._recent_s = deque(compress(self._recent_s, stays[len(stays) - len(self._recent_s) :]))
            self.map.keep(np.flatnonzero(stays))
        if is_kept := _lot(name) < self.share:
            self.map.add(name, view, heading_deg)
        return is_kept

    def _leave_places_behind(self, view: Description, time_s: float) -> None:
        if not self._recent_s:
            return
        first = len(self.map) - len(self._recent_s)
        oldest = np.arange(first, min(first + 2 * _RECENT_PLACES, len(self.map)))
        for resemblance in panorama_resemblance(search(self.map, view, oldest).similarity):
            if resemblance > _LEFT_BEHIND or time_s - self._recent_s[0] < RECENT_S:
                return
            self._recent_s.popleft()

    def _recognise(self, view: Description) -> tuple[int | None, Sighting]:
        if not (left_behind := len(self.map) - len(self._recent_s)):
            return None, Sighting(moved=True)
        found = search(self.map, view, np.arange(left_behind))
        place = int(found.places[(found.distances() @ self.map.kind.prior_weights()).argmin()])
        score = float(score_of(lead_over_rivals(self.map, found, place, TOLERANCE)))
        sighting = replace(self._seen_at(place, view), score=score, moved=True)
        if score < ACCEPTED_SCORE:
            return None, replace(sighting, heading_deg=None)
        return place, replace(sighting, accepted=True)

    def _seen_at(self, place: int, view: Description) -> Sighting:
        turn = rotation_between(self.map["skyline"][place].astype(float), view["skyline"].astype(float))
        heading_deg = turn.heading_from(self.map.headings_deg[place], _HEADING_CONFIDENCE)
        return Sighting(self.map.names[place], None, False, turn.angle_deg, turn.confidence, heading_deg)


def _lot(name: str) -> float:
    """From 0 to 1. Those of numbered captures that fall under any bound are evenly spaced along the way.

    It rests on the name alone, so that the records rebuild the very same map.
    """
    run, number = found.groups() if (found := re.fullmatch(r"(.*?)(\d{1,9})", name)) else (name, "0")
    return (zlib.crc32(run.encode()) / 2**32 + int(number) * _GOLDEN) % 1


def _skylines(places: PlaceMap) -> set[bytes]:
    if len(places) and "skyline" not in places.description(0):
        raise InputError("this map is of ordinary frames, and a route needs one of panoramas")
    return {places["skyline"][place].tobytes() for place in range(len(places))}


def _same_spot(places: PlaceMap, view: Description, among: Array) -> int | None:
    """Which of a few places the view has not moved from."""
    if not len(among):
        return None
    found = search(places, view, among)
    nearness = (found.similarity[:, : len(_SAME_SPOT)] - _SAME_SPOT).max(1)
    return int(found.places[nearness.argmax()]) if nearness.max() > 0 else None
