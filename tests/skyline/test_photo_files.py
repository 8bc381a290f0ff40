import csv

import cv2
import numpy as np
import pytest
from PIL import Image
from sim_captures import Eye
from sky_scenes import as_photo, hills_deg, landscape, right_share

from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.world import World
from skyseam.services.files import read_mask

SPHERE = as_photo(landscape(hills_deg(), sky=0.8, grid=Grid(360, 720, 90, -90))[0])


def profile_of(cli, path):
    cli("skyline", path, "--projection", "panorama", "--profile", "--out", path.parent / "out")
    rows = list(csv.DictReader((path.parent / f"out/{path.stem}.profile.csv").read_text().splitlines()))
    return (np.array([float(row[name]) for row in rows]) for name in ("azimuth_deg", "elevation_deg"))


@pytest.mark.parametrize("columns", [720, 400])
def test_a_cropped_sphere_is_placed_by_its_tags(cli, tmp_path, columns):
    sizes = {"FullPanoWidth": 720, "FullPanoHeight": 360, "CroppedAreaLeft": 0, "CroppedAreaTop": 60}
    sizes |= {"CroppedAreaImageWidth": columns, "CroppedAreaImageHeight": 160}
    tags = " ".join(f'GPano:{name}Pixels="{value}"' for name, value in sizes.items())
    xmp = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" {tags}/></rdf:RDF></x:xmpmeta>'
    )
    Image.fromarray(SPHERE[60:220, :columns, ::-1]).save(tmp_path / "a.jpg", quality=95, xmp=xmp.encode())
    azimuth_deg, elevation_deg = profile_of(cli, tmp_path / "a.jpg")
    assert azimuth_deg == pytest.approx(np.arange(columns) / 2 + 0.25)
    assert elevation_deg == pytest.approx(hills_deg()[:columns], abs=0.2)


def test_what_was_never_shot_is_neither_sky_nor_ground(cli, tmp_path):
    padded = SPHERE.copy()
    padded[:80] = padded[280:] = 0
    cv2.imwrite(str(tmp_path / "a.png"), padded)
    assert list(profile_of(cli, tmp_path / "a.png"))[1] == pytest.approx(hills_deg(), abs=0.2)
    assert not read_mask(tmp_path / "out/a.mask.png")[:80].any()


def test_a_jpeg_that_is_read_reduced_and_turned_gets_a_mask_of_its_own_size(cli, tmp_path):
    light, share = landscape(hills_deg(), sky=0.8)
    photo, truth = (cv2.resize(each[:, :200], (2003, 1501)) for each in (as_photo(light), share))
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(np.rot90(photo[..., ::-1])).save(tmp_path / "a.jpg", exif=exif, quality=95)
    cli("skyline", tmp_path / "a.jpg", "--out", tmp_path / "out")
    assert right_share(read_mask(tmp_path / "out/a.mask.png"), truth > 0.5) > 0.995


def test_a_tiny_dry_ring_is_not_taken_for_dew(cli, tmp_path):
    cv2.imwrite(str(tmp_path / "ring.tif"), Eye("uv", World(), Rig(128, 96)).hdr().log)
    assert (
        cli.json("skyline", tmp_path / "ring.tif", "--projection", "mirror", "--out", tmp_path / "out")["flags"] == {}
    )
