import struct

import cv2
import numpy as np
import pillow_heif
import pytest
from photo_scenes import save

from skyseam.base.errors import InputError
from skyseam.services.files import images, list_images, read_image, read_mask
from skyseam.services.files.tags import read_tags

pillow_heif.register_heif_opener()


def red_on_the_left():
    pixels = np.zeros((64, 96, 3), np.uint8)
    pixels[:, :48, 0] = pixels[:, 48:, 2] = 220
    return pixels


def write_dng(path, rgb):
    mosaic = rgb[..., 1].astype("<u2")
    mosaic[::2, ::2], mosaic[1::2, 1::2] = rgb[::2, ::2, 0], rgb[1::2, 1::2, 2]
    height, width = mosaic.shape
    numbers = {254: 0, 256: width, 257: height, 258: 16, 259: 1, 262: 32803, 273: 8, 277: 1, 279: mosaic.nbytes}
    entries = {tag: struct.pack("<HII", 4, 1, value) for tag, value in (numbers | {50717: 255}).items()}
    entries[33421] = struct.pack("<HIHH", 3, 2, 2, 2)
    entries |= {
        tag: struct.pack("<HI4B", 1, 4, *four) for tag, four in {33422: (0, 1, 1, 2), 50706: (1, 4, 0, 0)}.items()
    }
    directory = b"".join(struct.pack("<H", tag) + entries[tag] for tag in sorted(entries))
    header = struct.pack("<2sHI", b"II", 42, 8 + mosaic.nbytes)
    path.write_bytes(header + mosaic.tobytes() + struct.pack("<H", len(entries)) + directory + bytes(4))


@pytest.mark.parametrize("name", ["a.HEIC", "a.dng", "heic-inside.jpg"])
def test_heic_and_raw_come_in_blue_green_red(tmp_path, name):
    if name.endswith("dng"):
        write_dng(tmp_path / name, red_on_the_left())
    else:
        save(tmp_path / "a.HEIC", red_on_the_left()).rename(tmp_path / name)
    image = read_image(*list_images([tmp_path]))
    assert image.shape == (64, 96, 3)
    assert (image[32, 20].argmax(), image[32, 76].argmax()) == (2, 0)
    assert read_image(tmp_path / name, cv2.IMREAD_GRAYSCALE).shape == read_mask(tmp_path / name).shape == (64, 96)


@pytest.mark.parametrize("name", ["a.heic", "a.dng"])
def test_heic_and_raw_are_refused_by_cause(tmp_path, name, monkeypatch):
    (write_dng if name.endswith("dng") else save)(path := tmp_path / name, red_on_the_left())
    with monkeypatch.context() as patch, pytest.raises(InputError, match="over the limit"):
        patch.setattr(images, "MAX_IMAGE_PIXELS", 1000)
        read_image(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="not a readable image"):
        read_image(path)


def test_a_folder_lists_every_shot_once_even_if_it_cannot_be_read(tmp_path):
    for name in ("a.JPG", "a.CR2", "b.NEF", "c.heic", "d.jxl", "notes.txt"):
        (tmp_path / name).write_bytes(b"?")
    assert [path.name for path in list_images([tmp_path])] == ["a.JPG", "b.NEF", "c.heic", "d.jxl"]


@pytest.mark.parametrize("name", ["a.jpg", "a.heic", "a.webp"])
def test_tags_give_place_time_and_pose(tmp_path, name):
    path = save(
        tmp_path / name, red_on_the_left(), (-26.1, -28.5), "2026:05:17 14:20:00", "+02:00", PoseRollDegrees="1,5"
    )
    tags = read_tags(path)
    assert tags.position() == pytest.approx((-26.1, -28.5))
    assert (tags.shutter_time(), tags.number("PoseRollDegrees")) == ("2026-05-17T14:20:00+02:00", 1.5)
    assert read_tags(save(tmp_path / name, red_on_the_left(), (0, 0))).position() is None
