import csv

import cv2
import numpy as np
import pytest
from PIL import Image
from sim_captures import Eye, true_mirror
from sky_scenes import STRIP, as_photo, hills_deg, landscape, right_share

from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.world import World
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.mirror import Attitude

LIGHT, SHARE = landscape(hills_deg(), sky=0.8)
PHOTO, TRUTH = as_photo(LIGHT[:, :200]), SHARE[:, :200] > 0.5


def saved(path, image):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
    return path


def mask_in(folder, stem):
    mask = cv2.imdecode(np.fromfile(folder / f"{stem}.mask.png", np.uint8), cv2.IMREAD_UNCHANGED)
    assert set(np.unique(mask)) <= {0, 255}
    return mask == 255


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def column(path, name):
    return np.array([float(row[name] or "nan") for row in table(path)])


def test_an_image_gives_the_same_mask_however_it_was_saved(cli, tmp_path):
    linear = np.dstack([LIGHT[:, :200]] * 3).astype(np.float32)
    files = {
        "plain.png": PHOTO,
        "été 1.JPG": PHOTO,
        "grey.png": PHOTO[..., 0],
        "alpha.png": cv2.cvtColor(PHOTO, cv2.COLOR_BGR2BGRA),
        "deep.tif": PHOTO.astype(np.uint16) * 257,
        "raw.png": (1000 * linear[..., 0]).astype(np.uint16),
        "radiance.hdr": 30 * linear,
        "fused.tif": np.log(linear[..., 0]) + 9,
        "float.tif": linear[..., 0],
    }
    for name, image in files.items():
        saved(tmp_path / "in" / name, image)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PHOTO[..., ::-1])).save(tmp_path / "in/turned.jpg", exif=exif, quality=95)
    summary = cli.json("skyline", tmp_path / "in", "--out", tmp_path / "out")
    assert summary["images"] == 10 and summary["flagged"] == []
    for path in (tmp_path / "in").iterdir():
        assert right_share(mask_in(tmp_path / "out", path.stem), TRUTH) > 0.997, path.name


def test_a_large_photo_gets_a_mask_and_a_profile_in_its_own_pixels(cli, tmp_path):
    grid = Grid(1200, 1600)
    light, share = landscape(hills_deg(grid), sky=0.8, grid=grid)
    cli("skyline", saved(tmp_path / "big.jpg", as_photo(light)), "--out", tmp_path / "out", "--profile", "--overlay")
    assert right_share(mask_in(tmp_path / "out", "big"), share > 0.5) > 0.999
    x_px, y_px = (column(tmp_path / "out/big.profile.csv", name) for name in ("x_px", "y_px"))
    assert y_px == pytest.approx(np.interp(x_px, np.arange(1600) + 0.5, share.sum(axis=0)), abs=1)
    assert cv2.imread(str(tmp_path / "out/big.overlay.jpg")).shape == (948, 1264, 3)


@pytest.mark.parametrize(
    ("grid", "options"),
    [(STRIP, []), (Grid(360, 720, 90, -90), []), (Grid(120, 720, 50, -10), ["--elevations", -10, 50])],
)
def test_a_panorama_gives_elevations(cli, tmp_path, grid, options):
    path = saved(tmp_path / "round.png", as_photo(landscape(hills_deg(), sky=0.8, grid=grid)[0]))
    cli("skyline", path, "--projection", "panorama", "--out", tmp_path / "out", "--profile", *options)
    assert column(tmp_path / "out/round.profile.csv", "azimuth_deg") == pytest.approx(STRIP.azimuths_deg)
    assert column(tmp_path / "out/round.profile.csv", "elevation_deg") == pytest.approx(hills_deg(), abs=0.1)


def test_a_panorama_of_unknown_elevations_is_not_cut_at_its_middle(cli, tmp_path):
    light, share = landscape(-15.0, sky=0.8, grid=Grid(160, 720, 50, -30))
    path = saved(tmp_path / "a.png", as_photo(light))
    summary = cli.json("skyline", path, "--projection", "panorama", "--profile", "--out", tmp_path / "out")
    assert "no_elevations" in summary["flags"]
    assert right_share(mask_in(tmp_path / "out", "a"), share > 0.5) > 0.999


@pytest.mark.parametrize("options", [[], ["--circle", 230, 160, 150]])
def test_a_fisheye_has_east_on_its_left(cli, tmp_path, options):
    up, left = 160 - np.arange(330)[:, None], 230 - np.arange(420)
    elevation_deg = 90 * (1 - np.hypot(up, left) / 150)
    truth = elevation_deg > 25 + 12 * np.sin(np.arctan2(left, up))
    path = saved(tmp_path / "up.png", as_photo(np.where(truth, 0.8, 0.1 * (elevation_deg > 0))))
    cli("skyline", path, "--projection", "fisheye", "--out", tmp_path / "out", "--profile", *options)
    assert right_share(mask_in(tmp_path / "out", "up"), truth) > 0.998
    azimuth_deg, found_deg = (column(tmp_path / "out/up.profile.csv", f"{n}_deg") for n in ("azimuth", "elevation"))
    assert found_deg == pytest.approx(25 + 12 * np.sin(np.radians(azimuth_deg)), abs=1)


def test_a_fisheyes_elevations_follow_its_lens(cli, tmp_path):
    share = np.hypot(160 - np.arange(330)[:, None], 230 - np.arange(420)) / 150
    zenith_deg = 2 * np.degrees(np.arctan(share * np.tan(np.radians(190 / 4))))
    path = saved(tmp_path / "up.png", as_photo(np.where(zenith_deg < 60, 0.8, 0.1 * (share < 1))))
    options = "--projection", "fisheye", "--lens", "stereographic", "--fov-deg", 190
    cli("skyline", path, "--out", tmp_path / "out", "--profile", *options)
    assert column(tmp_path / "out/up.profile.csv", "elevation_deg") == pytest.approx(30, abs=1)


def test_a_mirror_is_found_and_the_mask_lies_on_its_ring(cli, tmp_path):
    world, rig = World(ground="stones"), Rig()
    path = saved(tmp_path / "ring.tif", Eye("uv", world, rig).hdr().log)
    cli("skyline", path, "--projection", "mirror", "--out", tmp_path / "out", "--profile")
    true_deg, (azimuth_deg, elevation_deg) = world.skyline_deg(360), rig.directions_deg("uv")
    truth = (elevation_deg > true_deg[azimuth_deg.astype(int) % 360]) & (rig.open_share("uv") > 0.5)
    assert right_share(mask_in(tmp_path / "out", "ring"), truth) > 0.99
    assert np.median(abs(column(tmp_path / "out/ring.profile.csv", "elevation_deg") - true_deg)) < 0.3


def test_a_calibration_turns_the_profile_to_north_and_refuses_another_size(cli, tmp_path):
    world, rig = World(ground="stones"), Rig()
    ring = Eye("uv", world, rig).hdr().log
    saved(tmp_path / "in/ring.tif", ring)
    saved(tmp_path / "in/small.tif", ring[::2, ::2])
    calibration = Calibration(mirror=true_mirror(rig)).with_camera("uv", None, ring.shape)
    options = ("--projection", "mirror", "--calibration", tmp_path / "rig.cal", "--profile", "--out", tmp_path / "out")
    for north_deg in (0, 40):
        calibration.with_parts({}, attitude=Attitude(north_deg)).save(tmp_path / "rig.cal")
        summary = cli.json("skyline", tmp_path / "in", *options, status=1)
        assert (summary["images"], summary["resumed"]) == (1, 0)
        assert "small.tif: the calibration is for a uv camera of" in summary["failed"][0]
        found_deg = column(tmp_path / "out/ring.profile.csv", "elevation_deg")
        true_deg = np.roll(world.skyline_deg(len(found_deg)), north_deg * len(found_deg) // 360)
        assert np.median(abs(found_deg - true_deg)) < 0.1
    (tmp_path / "rig.cal").write_text("not a calibration")
    assert "rig.cal: not a usable calibration" in cli.error("skyline", tmp_path / "in", *options)


def test_a_cluster_gives_the_same_files_as_one_process(cli, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    for shift in range(3):
        saved(tmp_path / f"in/{shift}.png", np.roll(PHOTO, 30 * shift, axis=1))
    (tmp_path / "in/1b.png").write_text("not an image")
    saved(tmp_path / "struts.png", np.eye(*TRUTH.shape, dtype=np.uint8) * 255)
    arguments = ("skyline", "in", "--struts", "struts.png", "--profile", "--overlay", "--out")
    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, local_directory=tmp_path, **on_loopback
    ) as cluster:
        monkeypatch.chdir(tmp_path)  # the workers stay where they were
        for resumed in (0, 3):
            summary = cli.json(*arguments, "many", "--scheduler", cluster.scheduler_address, status=1)
            assert (summary["images"], summary["resumed"], len(summary["failed"])) == (3, resumed, 1)
        assert cluster.scheduler.n_tasks == 5
    cli(*arguments, "one", status=1)
    one, many = ({path.name: path.read_bytes() for path in tmp_path.glob(f"{out}/[!.]*")} for out in ("one", "many"))
    assert len(one) == 10 and one == many


def test_struts_are_left_out(cli, tmp_path):
    struts = np.zeros(TRUTH.shape, np.uint8)
    struts[:, 50:60] = 255
    arguments = ("--struts", saved(tmp_path / "struts.png", struts), "--out", tmp_path / "out", "--profile")
    cli("skyline", saved(tmp_path / "a.png", PHOTO), *arguments)
    assert right_share(mask_in(tmp_path / "out", "a"), TRUTH & (struts == 0)) > 0.998
    assert (np.isnan(column(tmp_path / "out/a.profile.csv", "y_px")) == (struts[0] > 0)).all()
    assert "is 200x130 pixels" in cli.error("skyline", saved(tmp_path / "b.png", PHOTO[:50]), *arguments)


def test_a_bad_file_stops_nothing_and_a_second_run_resumes(cli, tmp_path):
    saved(tmp_path / "in/a.png", PHOTO)
    (tmp_path / "in/b.png").write_text("not an image")
    saved(tmp_path / "in/c.png", PHOTO // 12)
    out = tmp_path / "out"
    arguments = ("skyline", tmp_path / "in", "--out", out, "--profile")
    first = cli.json(*arguments, status=1)
    assert first["flagged"] == [{"file": "c.png", "flags": "dark unchecked"}] and "b.png" in first["failed"][0]
    assert [bool(row["error"]) for row in table(out / "summary.csv")] == [False, True, False]
    assert right_share(mask_in(out, "c"), TRUTH) > 0.99 and not list(out.glob("b.*"))

    saved(tmp_path / "in/b.png", PHOTO)
    (out / "a.profile.csv").unlink()
    assert cli.json(*arguments)["resumed"] == 1
    assert cli.json(*arguments)["resumed"] == 3
    other = cli.json(*arguments, "--method", "segmented", "--segments", 1, "--lambda", 2.5, "--jobs", 2)
    assert (other["images"], other["resumed"], other["method"]) == (3, 0, "segmented(1,2.5)")


@pytest.mark.parametrize("projection", ["flat", "panorama", "fisheye"])
def test_tiny_and_blank_images_get_a_mask_and_a_flag(cli, tmp_path, projection):
    shapes = {"dot": (1, 1), "row": (1, 50), "column": (50, 1), "blank": (40, 60)}
    for name, shape in shapes.items():
        saved(tmp_path / "in" / f"{name}.png", np.full(shape, 200, np.uint8))
    summary = cli.json("skyline", tmp_path / "in", "--projection", projection, "--out", tmp_path / "out", "--overlay")
    assert len(summary["flagged"]) == 4
    assert {name: mask_in(tmp_path / "out", name).shape for name in shapes} == shapes


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "otsu"], "not default, learnt, segmented or"),
        (["--segments", 4], "belong to the method 'segmented'"),
        (["--circle", 1, 1, 5], "goes with --projection fisheye"),
        (["--projection", "panorama", "--elevations", 45, -20], "bottom and then the top"),
    ],
)
def test_a_wrong_call_writes_nothing(cli, tmp_path, options, cause):
    path = saved(tmp_path / "a.png", PHOTO)
    assert cause in cli.error("skyline", path, "--out", tmp_path / "out", *options, status=2)
    assert not (tmp_path / "out").exists()


def test_no_input_is_overwritten(cli, tmp_path):
    paths = [saved(tmp_path / name, PHOTO) for name in ("a.png", "a.mask.png", "A.jpg")]
    assert "is also an input" in cli.error("skyline", *paths[:2], "--out", tmp_path, status=2)
    assert "same output" in cli.error("skyline", *paths[::2], "--out", tmp_path / "out")
