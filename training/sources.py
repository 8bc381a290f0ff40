"""The pictures that may be trained on, with what is known of each pixel."""

import csv
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.files import read_image
from skyseam.services.skyline import View, decode
from skyseam.services.skyline.photos import as_panorama
from training.split import TRAIN, pictures

CLASSES = SKY, TRAIL, WATER = range(3)
NO, UNKNOWN, YES = 0, 128, 255
BONNET_ROW, RUT_GAP_PX = 295, 51
PHONE_GLARE, PHONE_WATER = 210, 0


@dataclass
class Source:
    name: str
    kind: str  # a panorama's kind in its index, or trail, sea or drone
    pixels: Array  # BGR uint8: sRGB for a photo, sixteenths of a stop for a panorama
    labels: Array  # (rows, columns, CLASSES) of NO, UNKNOWN and YES
    is_misjudged: bool = False

    @property
    def is_panorama(self) -> bool:
        return self.kind not in ("trail", "sea", "drone")

    def view(self) -> View:
        if not self.is_panorama:
            return decode(self.pixels, Path(self.name))
        return as_panorama(decode(log_light(self.pixels), Path(self.name), "log"))


def log_light(pixels: Array) -> Array:
    return (pixels.astype(np.float32) - 128) * np.float32(np.log(2) / 16)


def truth_of(path: Path) -> Array:
    return read_image(path.parent.with_name("masks") / f"{path.stem}.png", cv2.IMREAD_GRAYSCALE)


def trail_truth(path: Path) -> Array:
    """With the strip between two ruts filled."""
    return cv2.morphologyEx(truth_of(path), cv2.MORPH_CLOSE, np.ones((1, RUT_GAP_PX)))


def read_sources(data: Path) -> list[Source]:
    return [
        *_panoramas(data / "panoramas"),
        *_trails(data / "trail/stills"),
        *_seas(data / "sea"),
        *_farmland(data / "wild/no-sea"),
    ]


def _panoramas(folder: Path) -> Iterator[Source]:
    known = tomllib.loads(Path(__file__).with_name("panoramas.toml").read_text())
    for row in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        pixels, name = read_image(folder / row["file"]), Path(row["file"]).stem
        kind = "indoor" if name in known["roofed"] else row["kind"]
        height, width = pixels.shape[:2]
        labels = np.full_like(pixels, NO)
        if kind != "indoor":
            labels[: height * 9 // 16, :, SKY] = UNKNOWN
            labels[height // 2 :, :, TRAIL] = NO if name in known["trackless"] else UNKNOWN
        if name in known["water"]:
            labels[height // 2 - 2 :, :, WATER] = UNKNOWN
            for left, right, *elevations_deg in known["water"][name]:
                top, bottom = (round(height * (90 - each) / 180) for each in elevations_deg)
                labels[top:bottom, round(left * width) : round(right * width)] = NO, NO, YES
        yield Source(name, kind, pixels, labels, name in known["misjudged"])


def _trails(folder: Path) -> Iterator[Source]:
    for path in pictures(TRAIN, folder / "images"):
        trail = trail_truth(path)
        sky = np.where(trail == YES, NO, UNKNOWN).astype(np.uint8)
        sky[len(sky) * 2 // 3 :] = NO
        labels = cv2.merge([sky, trail, np.full_like(trail, NO)])
        yield Source(path.stem, "trail", read_image(path)[:BONNET_ROW], labels[:BONNET_ROW], is_misjudged=True)


def _seas(folder: Path) -> Iterator[Source]:
    for path in pictures(TRAIN, folder / "frames/glare", folder / "frames/none", folder / "drone"):
        pixels = read_image(path)
        kind = "drone" if path.parent.name == "drone" else "sea"
        yield Source(path.stem, kind, pixels, np.full_like(pixels, (NO, NO, YES)))
    for path in pictures(TRAIN, folder / "phone"):
        pixels, mask = read_image(path), read_image(path.with_name(f"{path.stem}_mask.png"), cv2.IMREAD_GRAYSCALE)
        water = (mask == PHONE_GLARE) | (mask == PHONE_WATER)
        labels = np.where(water[..., None], (NO, NO, YES), (UNKNOWN, NO, NO)).astype(np.uint8)
        labels[np.logical_or.accumulate(water), SKY] = NO
        yield Source(path.stem, "sea", pixels, labels, is_misjudged=True)


def _farmland(folder: Path) -> Iterator[Source]:
    """From above, a field is much like calm water."""
    for path in pictures(TRAIN, folder):
        pixels = read_image(path)
        yield Source(path.stem, "drone", pixels, np.full_like(pixels, (NO, UNKNOWN, NO)))
