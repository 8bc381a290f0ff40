"""Which photos show one spot, their horizon together, and a table and a map of many spots."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from skyseam.base.arrays import Array, wrap_deg
from skyseam.base.errors import InputError
from skyseam.services.files import encode_image, write_bytes, write_rows
from skyseam.services.horizon.delivery import Delivery
from skyseam.services.horizon.dome import PER_DEG, SHAPE, Dome
from skyseam.services.horizon.photo import PhotoHorizon
from skyseam.services.horizon.series import quantiles

NEAR_M = 30.0  # two fixes of one spot, under trees
METRES_A_DEG = 111_200.0
RECENT_SPOTS = 8  # a photo without a position is compared with only these
BANDS = 30  # of elevation
LEAST_LIKENESS = 0.9  # the correlation of two skies from one spot
LEAST_LEAD = 0.05  # of that over any turn far from the best. With less, the view is too even to align by
FAR_TURN_DEG = 30
GIVEN_SIGMA_DEG = 0.5
SPOT_COLUMNS = ("lat", "lon", "time", "north", "north_from", "north_sigma_deg", "mean_elevation_deg", "sky_view_factor")


def group_spots(photos: Iterable[PhotoHorizon]) -> list[list[PhotoHorizon]]:
    """Photos are of one spot if their skies match, and their positions do not deny it."""
    spots: list[list[PhotoHorizon]] = []
    for photo in photos:
        near = [spot for spot in spots if _apart_m(spot[0], photo) <= NEAR_M][-RECENT_SPOTS:]
        if spot := next((spot for spot in reversed(near) if _turn(spot[0], photo) is not None), None):
            spot.append(photo)
        else:
            spots.append([photo])
    return spots


def combine_photos(photos: Sequence[PhotoHorizon]) -> PhotoHorizon:
    """Each is turned to fit the one whose north is surest, and north is then the weighted mean of theirs."""
    if len(photos) == 1:
        return photos[0]
    photos = sorted(photos, key=lambda photo: -_north_weight(photo))
    first, weights = photos[0], np.array([_north_weight(photo) for photo in photos])
    turns = [0, *(_turn(first, photo) for photo in photos[1:])]
    for photo, turn in zip(photos, turns, strict=True):
        if turn is None and photo.why_relative:
            raise InputError(f"{photo.photos[0]} has no north, and its sky does not match {first.photos[0].name}'s")
    columns = np.array([turn or 0 for turn in turns])
    shift = -round(np.average(columns, weights=weights)) if weights.any() else 0
    turned = list(zip(photos, (columns + shift).tolist(), strict=True))

    def stack(name: str) -> Array:
        return np.array([np.roll(getattr(photo, name), turn) for photo, turn in turned])

    median, low, high = quantiles(stack("elevation_deg"), 0.5, 0.1, 0.9)
    total, count = np.zeros(SHAPE), np.zeros(SHAPE)
    for dome in (photo.dome.turned(turn) for photo, turn in turned if photo.dome):
        total, count = total + dome.levels * dome.seen, count + dome.seen
    sites = [photo.site for photo in photos if photo.site]
    picture = np.roll(first.picture()[..., ::-1], shift, axis=1)
    return replace(
        first,
        elevation_deg=median,
        low_deg=low,
        high_deg=high,
        confidence=stack("confidence").mean(axis=0),
        at_least=stack("at_least").mean(axis=0) > 0.5,
        site=sorted(sites)[len(sites) // 2] if sites else None,
        captures=len(photos),
        flagged=dict(Counter(flag for photo in photos for flag in photo.flagged)),
        dome=Dome.filled(np.rint(total / count.clip(1)).astype(np.uint8), count > 0),
        photos=tuple(photo.photos[0] for photo in photos),
        facing=replace(first.facing, heading_deg=(first.facing.heading_deg + shift / PER_DEG) % 360),
        remarks=tuple(dict.fromkeys(remark for photo in photos for remark in photo.remarks)),
        jpeg=encode_image(picture, ".jpg"),
    )


@dataclass(frozen=True)
class Spot:
    photos: list[PhotoHorizon]

    def __str__(self) -> str:
        return str(self.photos[0].photos[0])


def deliver_spot(delivery: Delivery, spot: Spot) -> dict[str, Any]:
    """Write one of many spots to a folder of its own, and return its row of the table."""
    found = combine_photos(spot.photos)
    summary = replace(delivery, out=delivery.out and delivery.out / found.name)(found, found.picture())
    row = {"spot": found.name, "photos": len(found.photos), **{name: summary[name] for name in SPOT_COLUMNS}}
    months = summary["months"]
    row |= summary["canopy"] | {"sun_hours": round(sum(each["sun_hours"] for each in months), 1) if months else None}
    row |= {name: value for name, value in summary.get("panel", {}).items() if name.endswith("lost_share")}
    return row | {"files": "; ".join(summary["photos"]), "notes": " ".join(summary["notes"])}


def write_spots(rows: Sequence[dict[str, Any]], out: Path) -> list[Path]:
    """A spot without a position is a feature without a geometry."""
    table, places = out / "spots.csv", out / "spots.geojson"
    write_rows(table, list(dict.fromkeys(name for row in rows for name in row)), rows)
    features = [
        {
            "type": "Feature",
            "geometry": None if row["lat"] is None else {"type": "Point", "coordinates": [row["lon"], row["lat"]]},
            "properties": {
                name: None if isinstance(value, float) and np.isnan(value) else value for name, value in row.items()
            },
        }
        for row in rows
    ]
    write_bytes(places, json.dumps({"type": "FeatureCollection", "features": features}, indent=1).encode())
    return [table, places]


def _north_weight(photo: PhotoHorizon) -> float:
    return 0.0 if photo.why_relative else (photo.facing.sigma_deg or GIVEN_SIGMA_DEG) ** -2


def _apart_m(first: PhotoHorizon, second: PhotoHorizon) -> float:
    """0 if either has no position."""
    if not (first.site and second.site):
        return 0.0
    east_deg = wrap_deg(second.site[1] - first.site[1]) * np.cos(np.radians(first.site[0]))
    return float(METRES_A_DEG * np.hypot(east_deg, second.site[0] - first.site[0]))


def _turn(first: PhotoHorizon, second: PhotoHorizon) -> int | None:
    """The columns by which to turn the second's sky onto the first's. None if they are not of one spot."""
    assert first.dome and second.dome
    ours, theirs = _pattern(first.dome), _pattern(second.dome)
    spectrum = np.sum(np.fft.rfft(ours) * np.fft.rfft(theirs).conj(), axis=0)
    likeness = np.fft.irfft(spectrum) / max(float(np.linalg.norm(ours) * np.linalg.norm(theirs)), 1e-9)
    turns = wrap_deg(np.arange(SHAPE[1]) / PER_DEG)
    best = int(likeness.argmax())
    rival = likeness[abs(wrap_deg(turns - turns[best])) > FAR_TURN_DEG].max()
    is_as_open = abs(first.dome.openness() - second.dome.openness()) < 0.01 + 0.15 * first.dome.openness()
    if likeness[best] < LEAST_LIKENESS or likeness[best] - rival < LEAST_LEAD or not is_as_open:
        return None
    return round(float(turns[best]) * PER_DEG)


def _pattern(dome: Dome) -> Array:
    """How each direction differs from the rest of its ring. What was not seen does not."""
    bands = cv2.resize(dome.levels.astype(np.float32), (SHAPE[1], BANDS), interpolation=cv2.INTER_AREA)
    bands = cv2.blur(bands, (2 * PER_DEG + 1, 1))
    return np.asarray(bands - bands.mean(axis=1, keepdims=True))
