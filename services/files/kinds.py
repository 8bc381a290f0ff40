"""What a file is, by its name. Light enough for every command to import."""

from pathlib import Path

CATALOGUE = "catalogue.sqlite"
RECORDED = (CATALOGUE, "captures", "nmea", "calibrations", "editions")  # what a data folder holds
IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".hdr", ".bmp", ".webp"})


def is_data_folder(path: Path) -> bool:
    return (path / CATALOGUE).exists()


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
