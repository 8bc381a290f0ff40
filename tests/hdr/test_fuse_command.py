import cv2
import numpy as np
import pytest
from raw_frames import BLACK, LADDER_S, WHITE, expose, ramp, rms, save_bracket

from skyseam.services.files.images import read_image

RATE = ramp(1e3, 5e6)
CURVES = {
    "gamma": lambda x: x ** (1 / 2.2),
    "shoulder": lambda x: 1.3 * x**0.7 / (x**0.7 + 0.3),
    "film fog": lambda x: 0.07 + 0.93 * np.maximum(x**0.5 - 0.1, 0) / 0.9,
}


@pytest.fixture
def bracket(tmp_path):
    return save_bracket(tmp_path / "día uno", expose(RATE))


def test_raw_frames_give_their_log_irradiance(cli, bracket, tmp_path):
    out, picture = tmp_path / "log.tif", tmp_path / "look.png"
    cli("fuse", bracket, "--black-level", BLACK, "--white-level", WHITE, "--out", out, "--picture", picture)
    assert read_image(out).dtype == np.float32
    assert rms(read_image(out) - np.log(RATE)) < 0.012
    assert np.ptp(read_image(picture)) == 255


@pytest.mark.parametrize(
    ("black", "white", "high"), [(60, 1023, 5e6), (256, 3900, 2e7), (0, 1023, 5e6), (60, 1023, 6e3)]
)
def test_levels_that_are_not_given_are_estimated(cli, tmp_path, black, white, high):
    rate = ramp(1e3, high)
    folder = save_bracket(tmp_path / "b", expose(rate, black=black, white=white))
    summary = cli.json("fuse", folder, "--out", tmp_path / "log.tif")
    assert summary["black_level"] == pytest.approx(black, abs=0.4)
    assert summary["white_level"] == white
    assert rms(read_image(tmp_path / "log.tif") - np.log(rate)) < 0.016


def test_colour_is_kept_and_negative_logs_survive_the_file(cli, tmp_path):
    rate = np.dstack([RATE, RATE / 2, RATE / 3])
    folder = save_bracket(tmp_path / "b", expose(rate), [t * 1e6 for t in LADDER_S])
    cli("fuse", folder, "--out", tmp_path / "log.tiff")
    assert rms(read_image(tmp_path / "log.tiff") - np.log(rate / 1e6)) < 0.02


def test_the_mask_marks_what_every_frame_clipped(cli, tmp_path):
    rate = RATE.copy()
    rate[10:14, 20:25] = 1e9
    mask = tmp_path / "clipped.png"
    summary = cli.json(
        "fuse", save_bracket(tmp_path / "b", expose(rate)), "--out", tmp_path / "a.tif", "--clipped", mask
    )
    assert summary["clipped_pixels"] == 20
    np.testing.assert_array_equal(read_image(mask) > 0, rate == 1e9)


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("channels", [1, 3])
def test_an_unknown_eight_bit_response_is_recovered(cli, tmp_path, curve, channels):
    rng = np.random.default_rng(0)
    light = np.squeeze(np.dstack([ramp(1.0, 4000.0)] * channels))
    light[0, :2] = np.array([1e-9, 1e9]).reshape(2, *[1] * (light.ndim - 2))
    levels = (255 * CURVES[curve](np.minimum(light * t, 1)) + rng.normal(0, 1, light.shape) for t in LADDER_S)
    folder = save_bracket(tmp_path / "b", [np.rint(each).clip(0, 255).astype(np.uint8) for each in levels])
    assert cli.json("fuse", folder, "--out", tmp_path / "log.tif")["response"] == "recovered"
    fused = read_image(tmp_path / "log.tif")
    assert fused.shape == light.shape
    assert np.isfinite(fused).all()
    assert (fused - np.log(light))[1:].std() < 0.03
    assert np.all(fused[0, 0] < fused[1].min())
    assert np.all(fused[0, 1] > fused[-1].max())


def test_a_listing_as_a_spreadsheet_saves_it_gives_the_same_image(cli, bracket, tmp_path):
    cli("fuse", bracket, "--out", tmp_path / "clean.tif")
    (bracket / "exposures.csv").unlink()
    rows = [f"{i:02}.png;{'1/8000' if i == 0 else str(t).replace('.', ',')}" for i, t in enumerate(LADDER_S)]
    (bracket / "Exposures.CSV").write_text("\r\n".join(["Roof", "", "File;Seconds", *rows[::-1], ";"]))
    cli("fuse", bracket, "--out", tmp_path / "saved.tif")
    np.testing.assert_allclose(read_image(tmp_path / "saved.tif"), read_image(tmp_path / "clean.tif"), atol=1e-5)


def test_its_own_outputs_may_lie_beside_the_frames(cli, bracket):
    for _ in range(2):
        assert (
            cli.json("fuse", bracket, "--out", bracket / "log.tif", "--picture", bracket / "look.png")["frames"] == 11
        )


def edit_listing(old, new):
    return lambda folder: (folder / "exposures.csv").write_text(
        (folder / "exposures.csv").read_text().replace(old, new)
    )


def test_a_name_in_the_listing_may_differ_in_case_and_accents(cli, bracket, tmp_path):
    (bracket / "03.png").rename(bracket / "cafe\u0301.png")
    edit_listing("03.png", "CAF\u00c9.PNG")(bracket)
    cli("fuse", bracket, "--out", tmp_path / "log.tif")
    assert rms(read_image(tmp_path / "log.tif") - np.log(RATE)) < 0.016


def replace_frame(image):
    return lambda folder: (folder / "03.png").write_bytes(cv2.imencode(".png", image)[1].tobytes())


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda folder: (folder / "exposures.csv").unlink(), ["no exposure time", "exposures.csv"]),
        (lambda folder: (folder / "03.png").unlink(), ["03.png", "does not exist"]),
        (lambda folder: (folder / "03.png").write_bytes(b"junk"), ["03.png", "not a readable image"]),
        (replace_frame(np.zeros((5, 6), np.uint16)), ["03.png", "6x5", "128x96"]),
        (replace_frame(np.zeros((96, 128), np.uint8)), ["03.png", "8-bit", "16-bit"]),
        (edit_listing("03.png,0.001\n", ""), ["03.png", "has no exposure"]),
        (edit_listing("03.png,0.001", "03.png,"), ["line 5", "not an exposure"]),
        (edit_listing("03.png,0.001", "03.png,-1"), ["line 5", "not an exposure"]),
        (edit_listing("03.png", "02.png"), ["line 5", "twice"]),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(cli, bracket, tmp_path, damage, words):
    damage(bracket)
    message = cli.error("fuse", bracket, "--out", tmp_path / "out" / "log.tif")
    assert all(word in message for word in words), message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("bits", [8, 16])
def test_exposures_in_the_wrong_order_are_refused(cli, tmp_path, bits):
    frames = [(frame >> 2).astype(np.uint8) if bits == 8 else frame for frame in expose(RATE)]
    folder = save_bracket(tmp_path / "b", frames, LADDER_S[::-1])
    message = cli.error("fuse", folder, "--out", tmp_path / "log.tif")
    assert "brighter with exposure" in message
    assert "10.png" in message


def test_a_frame_is_never_overwritten(cli, bracket, tmp_path):
    before = (bracket / "00.png").read_bytes()
    cli.error("fuse", bracket, "--out", tmp_path / "log.tif", "--picture", bracket / "00.png", status=2)
    assert (bracket / "00.png").read_bytes() == before
    assert ".tif" in cli.error("fuse", bracket, "--out", tmp_path / "log.png", status=2)
