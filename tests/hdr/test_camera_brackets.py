"""Brackets as cameras save them: with tags and no listing, hand-held, with things that move, and raw."""

import cv2
import numpy as np
import OpenEXR
import pytest
from pidng.core import RAW2DNG, DNGTags, Tag
from PIL import Image
from PIL.ExifTags import IFD, Base
from raw_frames import rms, save_bracket

from skyseam.services.files.images import read_image

SECONDS = (1 / 125, 1 / 500, 1 / 30)
INSIDE = np.s_[20:-20, 20:-20]


def textured(seed=0, shape=(240, 320)):
    rng = np.random.default_rng(seed)
    layers = [cv2.GaussianBlur(rng.normal(size=shape), (0, 0), size) for size in (2, 5, 25)]
    return 20 * np.exp(sum(0.5 * each / each.std() for each in layers))[..., None] * [0.8, 1.0, 0.9]


LIGHT = textured()


def shoot(folder, scenes=(LIGHT,) * 3, settings=None, orientations=(1, 1, 1)):
    folder.mkdir()
    settings = settings or [(seconds, 4, 100) for seconds in SECONDS]
    for index, (light, (seconds, f_number, iso)) in enumerate(zip(scenes, settings, strict=True)):
        levels = np.clip(light * seconds * iso / 100 * (4 / f_number) ** 2, 0, 1) ** (1 / 2.2)
        tags = Image.Exif()
        tags[Base.Orientation] = orientations[index]
        tags.get_ifd(IFD.Exif).update({Base.ExposureTime: seconds, Base.FNumber: f_number, Base.ISOSpeedRatings: iso})
        Image.fromarray(np.uint8(255 * levels[..., ::-1] + 0.5)).save(folder / f"{index}.JPG", quality=97, exif=tags)
    return folder


def stops_wrong(cli, folder, *flags, where=INSIDE):
    summary = cli.json("fuse", folder, "--out", folder.parent / "log.tif", *flags)
    error = (read_image(folder.parent / "log.tif") - np.log(LIGHT))[..., 1] / np.log(2)
    return rms((error - np.median(error))[where]), summary


def test_exposure_aperture_and_iso_come_from_the_tags(cli, tmp_path):
    folder = shoot(tmp_path / "b", settings=[(1 / 125, 4, 100), (1 / 125, 8, 100), (1 / 125, 4, 400)])
    error, summary = stops_wrong(cli, folder)
    assert (error < 0.05, summary["aligned_by_px"], summary["ghosts_percent"]) == (True, 0, 0)


@pytest.mark.parametrize("orientations", [(1, 1, 6), (3, 1, 1), (1, 8, 1), (1, 3, 1)])
def test_one_stray_orientation_tag_changes_nothing(cli, tmp_path, orientations):
    error, summary = stops_wrong(cli, shoot(tmp_path / "b", orientations=orientations))
    assert error < 0.05
    assert [note[:5] for note in summary["notes"]] == [f"{np.argmax(orientations)}.JPG"]


def test_hand_held_frames_are_aligned_and_their_edges_filled(cli, tmp_path):
    def shaken(angle_deg, shift):
        matrix = cv2.getRotationMatrix2D((160, 120), angle_deg, 1) + np.c_[np.zeros((2, 2)), shift]
        return cv2.warpAffine(LIGHT, matrix, (320, 240), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)

    folder = shoot(tmp_path / "b", [LIGHT, shaken(1, (7.5, -3)), shaken(-0.7, (-4, 9.2))])
    assert stops_wrong(cli, folder)[0] < 0.05
    assert stops_wrong(cli, folder, where=np.s_[:])[0] < 0.15  # at the edges, highlights have no shorter frame
    assert stops_wrong(cli, folder, "--still")[0] > 0.3


def test_a_tripod_under_moving_clouds_is_not_aligned_to_them(cli, tmp_path):
    scenes = [np.vstack([np.roll(LIGHT[:130], by, axis=1), LIGHT[130:]]) for by in (0, 4, -5)]
    error, summary = stops_wrong(cli, shoot(tmp_path / "b", scenes), where=np.s_[140:])
    assert (error < 0.05, summary["aligned_by_px"]) == (True, 0)


def test_what_passes_through_one_frame_leaves_no_ghost(cli, tmp_path):
    passed, patch = LIGHT.copy(), np.s_[100:140, 150:175]
    passed[patch] = 5
    folder = shoot(tmp_path / "b", [LIGHT, LIGHT, passed])
    assert stops_wrong(cli, folder, where=patch)[0] < 0.1
    assert stops_wrong(cli, folder, "--still", where=patch)[0] > 0.5


def test_radiance_and_openexr_hold_the_same_light_as_the_tiff(cli, tmp_path):
    folder = shoot(tmp_path / "b")
    for suffix in ("tif", "hdr", "exr", "hdr"):
        cli("fuse", folder, "--out", (tmp_path if suffix == "tif" else folder) / f"out.{suffix}")
    light = np.exp(read_image(tmp_path / "out.tif"))
    assert np.abs(read_image(folder / "out.hdr") / light - 1).max() < 0.02
    assert np.allclose(OpenEXR.File(str(folder / "out.exr")).channels()["RGB"].pixels[..., ::-1], light)


def test_a_frame_is_never_overwritten_and_unusable_tags_are_named(cli, tmp_path):
    folder = shoot(tmp_path / "b")
    assert "1.JPG" in cli.error("fuse", folder, "--out", tmp_path / "x.hdr", "--picture", folder / "1.JPG", status=2)
    Image.open(folder / "1.JPG").save(folder / "1.JPG")
    assert "1.JPG: its EXIF tags give no exposure time" in cli.error("fuse", folder, "--out", tmp_path / "x.hdr")
    same = shoot(tmp_path / "same", settings=[(1 / 125, 4, 100)] * 3)
    assert "same exposure" in cli.error("fuse", same, "--out", tmp_path / "x.hdr")


def test_sixteen_bit_frames_with_a_tone_curve_are_not_taken_as_linear(cli, tmp_path):
    frames = [np.uint16(65_535 * np.clip(LIGHT * seconds, 0, 1) ** (1 / 2.2)) for seconds in SECONDS]
    error, summary = stops_wrong(cli, save_bracket(tmp_path / "b", frames, SECONDS))
    assert (error < 0.05, summary["response"]) == (True, "recovered")


def test_raw_files_are_fused_as_linear_light_in_place_of_their_jpeg_twins(cli, tmp_path):
    folder, sites = shoot(tmp_path / "b"), np.tile([[2, 1], [1, 0]], (120, 160))
    mosaic = np.take_along_axis(LIGHT * [0.6, 1, 0.5], sites[..., None], 2)[..., 0]
    for index, seconds in enumerate(SECONDS):
        tags, writer = DNGTags(), RAW2DNG()
        for tag, value in {
            Tag.ImageWidth: 320,
            Tag.ImageLength: 240,
            Tag.TileWidth: 320,
            Tag.TileLength: 240,
            Tag.PhotometricInterpretation: 32803,
            Tag.SamplesPerPixel: 1,
            Tag.BitsPerSample: 16,
            Tag.CFARepeatPatternDim: [2, 2],
            Tag.CFAPattern: [0, 1, 1, 2],
            Tag.BlackLevel: 256,
            Tag.WhiteLevel: 4095,
            Tag.AsShotNeutral: [[5, 10], [1, 1], [6, 10]],
            Tag.ExposureTime: [[1, round(1 / seconds)]],
            Tag.Make: "Test",
            Tag.Model: "Test",
        }.items():
            tags.set(tag, value)
        writer.options(tags, path="")
        counts = np.uint16(np.clip(256 + 3839 * mosaic * seconds, 0, 3900))  # it saturates below its stated level
        (folder / f"{index}.dng").write_bytes(writer.convert(counts, filename=""))
    error, summary = stops_wrong(cli, folder)
    assert (error < 0.06, summary["frames"], summary["response"]) == (True, 3, "linear")
    assert np.ptp(np.median(read_image(tmp_path / "log.tif") - np.log(LIGHT), axis=(0, 1))) < 0.03
