"""What a file is, by its name. Light enough for every command to import."""

from pathlib import Path

CATALOGUE = "catalogue.sqlite"
# What a data folder holds.
RECORDED = (CATALOGUE, "captures", "nmea", "journal", "calibrations", "editions", "held.bin")
PLAIN_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".hdr", ".bmp", ".webp"})
HEIF_SUFFIXES = frozenset({".heic", ".heif", ".hif"})
RAW_SUFFIXES = frozenset(
    {".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".srf", ".sr2", ".orf", ".rw2", ".raf", ".pef", ".srw"}
    | {".3fr", ".iiq", ".rwl", ".mrw", ".x3f", ".gpr"}
)
# Some of these cannot be read. They count as images all the same, so that each is named as it fails.
_OTHER_SUFFIXES = frozenset(
    {".jpe", ".jfif", ".mpo", ".insp", ".avif", ".gif", ".jp2", ".jxl", ".exr", ".pfm", ".pgm", ".ppm", ".psd", ".tga"}
)
IMAGE_SUFFIXES = PLAIN_SUFFIXES | HEIF_SUFFIXES | RAW_SUFFIXES | _OTHER_SUFFIXES


def is_data_folder(path: Path) -> bool:
    return (path / CATALOGUE).exists()


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
