"""From one photo to its horizon."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.base.text import iso_time
from skyseam.services.files import encode_image, read_mask, write_bytes
from skyseam.services.horizon.dome import GRID, PER_DEG, SHAPE, Dome
from skyseam.services.horizon.photo_north import North, find_north, taken_utc_s
from skyseam.services.horizon.photo_sun import BURNT
from skyseam.services.horizon.photo_view import PhotoChoices, PhotoView, view_photo
from skyseam.services.horizon.result import Horizon
from skyseam.services.optics import Fisheye, Reprojection, Sphere
from skyseam.services.skyline import Method, Projection, decode, find_photo_sky, trace, with_gaps

SEARCHED = Sphere(1800, 600, 90.0, -30.0, left_deg=0.0)  # the level view in which the sky is sought, at its largest
LOWEST_GAP_DEG = 8.0  # lower, what shows between leaves is seldom sky
RIM_DEG = 2.0  # a view that reaches this low has seen the horizon
LEAST_OPENNESS = 0.002
ROOM_ROOF_DEG, ROOM_ROOF_OPENNESS, ROOM_OPENNESS = 50.0, 0.01, 0.12
CEILING_BLUE = 0.9  # of its red
SUNKEN_DEG, SUNKEN_SHARE = -6.0, 0.08  # even from a summit, no sky shows that low
CANOPY_DEG, CANOPY_OPENNESS = 30.0, 0.5
RAISED_SHARE = 0.7
UNSEEN_GREY = 128


@dataclass(frozen=True)
class PhotoHorizon(Horizon):
    photos: tuple[Path, ...]
    facing: North  # of the first photo
    geometry: dict[str, Any]
    remarks: tuple[str, ...]
    jpeg: bytes  # the first photo, on the dome's grid

    @property
    def origin(self) -> str:
        return self.photos[0].name if len(self.photos) == 1 else f"{len(self.photos)} photos of {self.name}"

    @property
    def name(self) -> str:
        return self.photos[0].stem

    def picture(self) -> Array:
        """RGB."""
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR))[..., ::-1]

    def _remarks(self) -> list[str]:
        assert self.dome is not None
        unseen = 1 - self.dome.seen_share()
        guessed = f"{100 * unseen:.0f}% of the sky's hemisphere was not shot, and counts as what is seen at its height."
        return [*[self.facing.note] * bool(self.facing.source), *self.remarks, *[guessed] * (unseen > 0.02)]

    def _facts(self) -> dict[str, Any]:
        return {
            "photos": [path.name for path in self.photos],
            "time": iso_time(self.last_utc_s, "seconds") if np.isfinite(self.last_utc_s) else None,
            "lat": self.site and self.site[0],
            "lon": self.site and self.site[1],
            "view": self.geometry,
            "flagged": self.flagged,
            "north": self.north,
            "north_from": self.facing.source or None,
            "north_sigma_deg": self.facing.sigma_deg,
            "heading_deg": self.facing.heading_deg if self.facing.source else None,
        }


@dataclass(frozen=True)
class PhotoJob:
    choices: PhotoChoices
    method: Method
    masks: Path | None = None  # the folder for each photo's mask

    def __call__(self, path: Path) -> PhotoHorizon:
        view, choices = view_photo(path, self.choices), self.choices
        corrected = self.corrected_mask(path)
        mask, flags = (read_mask(corrected, view.photo.shape), ()) if corrected else _find_sky(view, self.method)
        levels = mask.view(np.uint8) * np.uint8(255)
        if self.masks and not corrected:
            _keep_mask(self.masks / f"{path.stem}.mask.png", levels)
        sky = view.shrunk(levels)
        site, utc_s = choices.site or view.tags.position(), taken_utc_s(view.tags, choices)
        north = find_north(view, sky, choices, site, utc_s)
        found = _measure(view.mirrored() if north.mirrors else view, sky, north, flags, site, utc_s)
        if not corrected:
            refuse_rooms(found, "unchecked" in flags)
        return _checked_for_level(found, view)

    def corrected_mask(self, path: Path) -> Path | None:
        if (given := self.choices.mask) and given.is_dir():
            return own if (own := given / f"{path.stem}.mask.png").exists() else None
        return given


def _find_sky(view: PhotoView, method: Method) -> tuple[Array, tuple[str, ...]]:
    """At the photo's size."""
    geometry, (height, width) = view.geometry, view.small.shape[:2]
    scale = width / view.photo.shape[1]
    if isinstance(geometry, Fisheye):
        circle = (geometry.centre_x + 0.5) * scale - 0.5, (geometry.centre_y + 0.5) * scale - 0.5
        small = Fisheye(*circle, max(geometry.outer_px * scale, 1), geometry.lens)
        projection = Projection("fisheye", circle=(*circle, float(small.radius_px(max(small.bottom_deg, 0)))))
        found = find_photo_sky(decode(view.small, view.path), projection, method)
        sky = found.mask.view(np.uint8) * np.uint8(255)
        searched = small.radii_px((height, width)) < min(small.outer_px, float(small.radius_px(LOWEST_GAP_DEG)))
    else:
        rows = int(np.clip(width * 120 / geometry.span_deg, 32, SEARCHED.height))
        grid = replace(SEARCHED, width=3 * rows, height=rows)
        to_level = Reprojection(geometry, view.photo.shape, grid, (rows, 3 * rows), view.to_level().T)
        image = decode(to_level(view.small), view.path)
        shot = to_level.inside & (to_level(view.shot.view(np.uint8) * np.uint8(255)) == 255)
        projection = Projection("panorama", (grid.bottom_deg, grid.top_deg))
        found = find_photo_sky(replace(image, valid=image.valid & shot), projection, method)
        to_photo = Reprojection(
            grid, shot.shape, replace(geometry, width=width, height=height), (height, width), view.to_level()
        )
        # The mask is carried a little past the edge of what was shot, so that no thin line of ground forms there.
        levels = found.mask.view(np.uint8) * np.uint8(255)
        levels = np.where(shot, levels, cv2.dilate(levels, np.ones((7, 7), np.uint8)))
        sky = to_photo(levels) * (to_photo.inside & view.shot)
        searched = view.shot & (to_photo.elevation_deg > LOWEST_GAP_DEG)
    whole, searched = (
        cv2.resize(plane, view.photo.shape[1::-1], interpolation=cv2.INTER_LINEAR) > 127
        for plane in (sky, searched.view(np.uint8) * np.uint8(255))
    )
    return with_gaps(view.photo, whole, searched), found.flags


def _keep_mask(path: Path, levels: Array) -> None:
    """One that is there already may hold the user's corrections."""
    data = encode_image(levels, ".png", (cv2.IMWRITE_PNG_BILEVEL, 1))
    if path.exists() and path.read_bytes() != data:
        path.replace(path.with_suffix(".previous.png"))
    write_bytes(path, data)


def _measure(
    view: PhotoView, sky: Array, north: North, flags: tuple[str, ...], site: tuple[float, float] | None, utc_s: float
) -> PhotoHorizon:
    turn = view.to_level(north.heading_deg).T
    to_grid = Reprojection(view.geometry, view.photo.shape, GRID, (GRID.height, GRID.width), turn)
    picture, levels = to_grid(view.small_photo), to_grid(sky)
    shot = cv2.erode(view.shot.view(np.uint8) * np.uint8(255), np.ones((3, 3), np.uint8))
    seen = to_grid.inside & (to_grid(shot) == 255)
    rim = SHAPE[0] - round(RIM_DEG * PER_DEG)
    bounded = seen.copy()
    bounded[rim:] |= seen[rim]
    image = replace(decode(picture, view.path), valid=bounded, wraps=True, horizon_row=SHAPE[0])
    profile = trace(image, seen & (levels > 127))
    elevation_deg = (GRID.top_deg - profile.row / PER_DEG).clip(max=90)
    dome = Dome.filled(levels[: SHAPE[0]], seen[: SHAPE[0]])
    doubts = sorted(set(flags) - {"no_sky", "no_ground", "no_green", "unchecked"})
    remarks = [f"The picture is doubtful ({', '.join(doubts)}): check its mask."] * bool(doubts)
    gaps = picture[: SHAPE[0]][(dome.levels > 127) & dome.seen]
    if dome.openness(CANOPY_DEG) < CANOPY_OPENNESS and len(gaps) and np.mean(gaps.min(axis=1) >= BURNT) > 0.3:
        remarks.append("Much of the sky is burnt out, which widens the gaps between leaves. Expose for the sky.")
    if view.level_source == "assumed":
        remarks.append("The camera is taken as level. If it was not, give --pitch-roll.")
    picture[~seen] = UNSEEN_GREY
    return PhotoHorizon(
        elevation_deg=elevation_deg,
        low_deg=elevation_deg,
        high_deg=elevation_deg,
        confidence=profile.confidence,
        at_least=profile.at_least & (elevation_deg < 89),
        why_relative="" if north.source else north.note,
        north_given=north.source == "given",
        site=site,
        captures=1,
        first_utc_s=utc_s,
        last_utc_s=utc_s,
        simulated=False,
        flagged=dict.fromkeys(doubts, 1),
        changes=[],
        dome=dome,
        photos=(view.path,),
        facing=north,
        geometry=_described(view),
        remarks=(*view.notes, *remarks),
        jpeg=encode_image(picture, ".jpg"),
    )


def _described(view: PhotoView) -> dict[str, Any]:
    level = {"level_from": view.level_source, "pitch_roll_deg": view.pitch_roll_deg}
    if isinstance(geometry := view.geometry, Sphere):
        elevations_deg = geometry.bottom_deg, geometry.top_deg
        return {"projection": "panorama", "elevations_deg": elevations_deg, "span_deg": geometry.span_deg, **level}
    lens = {"lens": geometry.lens.projection, "fov_deg": geometry.lens.fov_deg, "mirrored": geometry.clockwise}
    return (
        {"projection": "fisheye", "circle_px": (geometry.centre_x, geometry.centre_y, geometry.outer_px)} | lens | level
    )


def refuse_rooms(found: PhotoHorizon, is_unchecked: bool) -> None:
    """Without the scene encoder a ceiling can pass for sky, and only its colour tells."""
    assert found.dome is not None
    remedy = "If that is wrong, paint the sky white in a mask and give --mask"
    if (openness := found.dome.openness()) < LEAST_OPENNESS:
        why = "it is too dark" if "dark" in found.flagged else "a room, or a picture that is upside down"
        raise InputError(f"no sky shows: {why}? {remedy}")
    if openness < ROOM_OPENNESS and found.dome.openness(ROOM_ROOF_DEG) < ROOM_ROOF_OPENNESS:
        raise InputError(f"this looks like a room: it is roofed, and sky shows only as if through windows. {remedy}")
    if is_unchecked and (overhead := found.picture()[: SHAPE[0] // 2][found.dome.levels[: SHAPE[0] // 2] > 127]).size:
        red, _, blue = overhead.mean(axis=0)
        if blue < CEILING_BLUE * red:
            raise InputError(f"this looks like a room: what is overhead is neither blue nor grey. {remedy}")


def _checked_for_level(found: PhotoHorizon, view: PhotoView) -> PhotoHorizon:
    if np.isnan(found.elevation_deg).all():
        raise InputError("no skyline shows: nothing in view is ground under sky")
    heights_deg = found.filled_deg
    if not (is_sunken := heights_deg < SUNKEN_DEG).any():
        return found
    sunken = f"the sky reaches {-heights_deg.min():.0f} degrees below the level horizon"
    # A tilt raises the far side as much. Water that is taken for sky does not.
    is_raised = np.roll(heights_deg, len(heights_deg) // 2)[is_sunken] > -RAISED_SHARE * heights_deg[is_sunken]
    if is_sunken.mean() > SUNKEN_SHARE and is_raised.mean() > 0.9 and view.level_source != "given":
        cause = "its pose tags contradict the picture" if view.level_source == "tags" else "the camera was not level"
        raise InputError(f"{cause}: {sunken}. Give --pitch-roll, or --mask if the sky was mistaken")
    remark = f"By the mask, {sunken}. That is taken for water or haze, with its horizon at 0: check the level."
    stretch = np.cumsum(heights_deg >= 0)  # one number for all of a stretch below 0
    level_deg = np.where(np.isin(stretch, stretch[is_sunken]), found.elevation_deg.clip(0), found.elevation_deg)
    return replace(
        found, elevation_deg=level_deg, low_deg=level_deg, high_deg=level_deg, remarks=(*found.remarks, remark)
    )
