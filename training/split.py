"""What each picture is for. Neighbouring frames, and one camera's pictures, stay together."""

import zlib
from pathlib import Path

from skyseam.services.files import list_images

TRAIN, TUNE, TEST = "train", "tune", "test"  # fitting the heads; choosing the constants; neither
TUNING_TRAIL_FRAMES = (range(529, 600), range(1248, 1273))  # stretches of driving
TEST_TRAIL_FRAMES = (range(161, 202), range(1120, 1172), range(1273, 1298))
TEST_CAMERAS = ("tweed_heads", "test_Seq05VD", "9730", "cvrg_c", "skycloud_250")
FIRST_TEST_FISHEYE = 280419


def pictures(part: str, *folders: Path) -> list[Path]:
    return [path for path in list_images(folders) if not path.stem.endswith("_mask") and part_of(path) == part]


def part_of(path: Path) -> str:
    folder = path.parent.parent.name if path.parent.name in ("images", "glare", "none") else path.parent.name
    match folder:
        case "stills" | "run":
            if any(int(path.stem) in stretch for stretch in TUNING_TRAIL_FRAMES):
                return TUNE
            return TEST if any(int(path.stem) in stretch for stretch in TEST_TRAIL_FRAMES) else TRAIN
        case "frames":
            return TEST if path.stem.startswith(TEST_CAMERAS) else TRAIN
        case "phone":  # by the beach
            return TRAIN if zlib.crc32(path.stem.rsplit("_", 1)[0].encode()) % 3 else TEST
        case "drone":
            return TEST if int(path.stem) > 7 else TRAIN
        case "no-sea":
            return TRAIN if path.stem.startswith("seneca") else TEST
        case "fisheye":
            return TEST if int(path.stem) >= FIRST_TEST_FISHEYE else TUNE
        case "camvid" | "skyfinder" | "pano360":
            return TEST if path.stem.startswith(TEST_CAMERAS) else TUNE
        case "ade20k" | "web" | "hdri":
            return TUNE if zlib.crc32(path.stem.encode()) % 2 else TEST
    return TEST
