"""Finding a study's images, and what is known of each: its mask, its group and its time."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path

from skyseam.base.errors import InputError
from skyseam.services.files import folded, is_data_folder, is_image, read_image
from skyseam.services.recording import DataFolder
from skyseam.services.store import StoredCapture

_BAND = re.compile(r"(.+)[._-](uv|green)", re.I)
_TIME_IN_NAME = re.compile(
    r"(?<!\d)(20\d\d|19\d\d)-?(\d\d)-?(\d\d)[T_ -]?(\d\d)[-:.]?(\d\d)(?:[-:.]?(\d\d))?(Z?)(?!\d)"
)


@dataclass(frozen=True)
class Item:
    """One picture in two bands."""

    name: str  # a file's stem without its band, or a capture's number
    group: str
    path: Path  # the image, or the data folder
    green_path: Path | None = None  # where the green band has a file of its own
    capture: StoredCapture | None = None
    mask: Path | None = None
    ground_alone: bool = False  # needs no mask
    hour: float | None = None  # local time
    sun: str = ""  # "covered" or "direct", if known
    weather: str = ""
    projection: str = "flat"

    def __str__(self) -> str:
        return f"{self.path}, capture {self.name}" if self.capture else str(self.path)


@dataclass
class Finder:
    """`zone` is local time. Without it, times are taken as written, and UTC is turned by a station's longitude."""

    masks: Path | None = None  # one for all, or a folder of them
    zone: tzinfo | None = None
    projection: str = "flat"
    left_out: Counter[str] = field(default_factory=Counter)  # by reason
    zones_used: set[str] = field(default_factory=set)

    def items(self, source: Path) -> list[Item]:
        """From a data folder, a folder of images, or a folder of such folders, each of which is then a group."""
        found = self._in_folder(source, self.masks)
        if found is not None:
            return found
        found = []
        for folder in sorted(source.iterdir()):
            if folder.is_dir() and not folder.name.startswith(".") and folder.name.lower() != "masks":
                masks = self.masks or _masks_of(folder) or _masks_of(source)
                found += self._in_folder(folder, masks and (_child(masks, folder.name) or masks)) or []
        if not found and not self.left_out:
            raise InputError(f"{source}: neither a data folder nor images here, nor in the folders inside it")
        return found

    def _in_folder(self, folder: Path, masks: Path | None) -> list[Item] | None:
        masks, group = masks or _masks_of(folder), folder.resolve().name
        if is_data_folder(folder):
            items = list(self._captures(folder, group))
        elif not (items := list(self._images(_child(folder, "images") or folder, group, masks))):
            return None
        if masks and masks.is_file():
            read_image(masks)  # or every image would fail on it in turn
            return [replace(item, mask=masks) for item in items]
        by_name = _masks_by_name(masks or folder, plain_names=bool(masks) and not folder.samefile(masks or folder))
        return [replace(item, mask=by_name.get(name_key(item.name))) for item in items]

    def _captures(self, path: Path, group: str) -> Iterator[Item]:
        with DataFolder(path) as folder:
            captures, site = folder.captures(), folder.site()
        zone = self.zone or (timezone(timedelta(hours=round(site[1] / 15))) if site else None)
        self.zones_used |= {str(zone)} if zone else set()
        for capture in captures:
            if capture.calibration is None or not {"uv", "green"} <= set(capture.bands):
                self.left_out["lacks a skyline or a stored band"] += 1
                continue
            hour = hour_of(datetime.fromtimestamp(capture.utc_s, zone)) if zone else None
            yield Item(str(capture.id), group, path, capture=capture, hour=hour)

    def _images(self, folder: Path, group: str, masks: Path | None) -> Iterator[Item]:
        paths = [path for path in _image_files(folder) if not _is_mask(path) and not (masks and _same(path, masks))]
        pairs: dict[str, dict[str, Path]] = {}
        for path in paths:
            named = _BAND.fullmatch(path.stem)
            pair = pairs.setdefault(named[1] if named else path.stem, {})
            if (first := pair.setdefault(named[2].lower() if named else "", path)) is not path:
                raise InputError(f"{first} and {path} would share a mask. Rename one")
        for name, pair in pairs.items():
            item = Item(name, group, folder, hour=self._hour_in(name), projection=self.projection)
            if "uv" in pair and "green" in pair:
                yield replace(item, path=pair.pop("uv"), green_path=pair.pop("green"))
            yield from (replace(item, name=path.stem, path=path) for path in pair.values())

    def _hour_in(self, name: str) -> float | None:
        if found := _TIME_IN_NAME.search(name):
            year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
            with suppress(ValueError):
                when = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
                return hour_of(when.astimezone(self.zone) if found[7] and self.zone else when)
        return None


def hour_of(when: datetime) -> float:
    return when.hour + when.minute / 60 + when.second / 3600


def name_key(name: str) -> str:
    """Names match whatever their case, and capture 7 is also 0007."""
    return name.lstrip("0") or "0" if name.isdecimal() else folded(name)


def _child(folder: Path, name: str) -> Path | None:
    if not folder.is_dir():
        return None
    return next((path for path in folder.iterdir() if path.name.casefold() == name.casefold() and path.is_dir()), None)


def _masks_of(folder: Path) -> Path | None:
    return _child(folder, "masks") or next((p for p in _image_files(folder) if p.stem.lower() == "mask"), None)


def _image_files(folder: Path) -> list[Path]:
    return sorted(filter(is_image, folder.iterdir()))


def _is_mask(path: Path) -> bool:
    return path.stem.lower().rpartition(".")[2] == "mask"


def _same(path: Path, other: Path) -> bool:
    return path.name == other.name and path.samefile(other)


def _masks_by_name(folder: Path, plain_names: bool) -> dict[str, Path]:
    """STEM.mask.png anywhere; STEM.png too in a folder that holds only masks."""
    masks: dict[str, Path] = {}
    for path in _image_files(folder):
        if plain_names or _is_mask(path):
            stem = path.stem[: -len(".mask")] if _is_mask(path) else path.stem
            if (first := masks.setdefault(name_key(stem), path)) is not path:
                raise InputError(f"{first} and {path} are masks of the same image. Keep one")
    return masks
