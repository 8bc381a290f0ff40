import cv2
import numpy as np
import pytest
from ring_scenes import misregistration_px, registration_about, ring_hdr
from sim_captures import Eye, ring_error_px, true_mirror, true_registration

from skyseam.base.errors import InputError
from skyseam.drivers.sim.camera import Lens
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.world import World
from skyseam.services.hdr import Hdr
from skyseam.services.optics.automatic import self_calibrate
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.focus import focus_score
from skyseam.services.optics.mirror import Mirror
from skyseam.services.optics.registration import fit_registration
from skyseam.services.optics.ring import fit_ring
from skyseam.services.optics.struts import find_struts

MIRROR, SHAPE = Mirror(161.3, 118.6, 30, 112), (240, 320)


def as_hdr(light):
    return Hdr(np.log(light).astype(np.float32), np.zeros(light.shape, bool))


def blobs(seed, shape=SHAPE):
    return cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), 5) > 0


@pytest.mark.parametrize(
    ("ground", "weather", "rig"),
    [
        ("suburban", "broken", Rig(128, 96)),
        ("forest", "clear", Rig(green_flipped=False, green_rotation_deg=-117, green_scale=0.96, tilt_deg=2)),
        ("stones", "overcast", Rig(320, 240, (-0.02, 0.02), green_rotation_deg=180)),
        ("snow", "clear", Rig(256, 192)),
    ],
)
def test_one_simulated_capture_gives_the_mirror_and_the_registration(ground, weather, rig):
    world = World(ground=ground, weather=weather)
    found = self_calibrate(Eye("uv", world, rig).hdr(), Eye("green", world, rig).hdr())
    assert ring_error_px(found.mirror, true_mirror(rig)) < 0.5
    assert misregistration_px(found.registration, true_registration(rig), found.mirror) < 0.25
    assert found.mirror.sky_outside
    assert found.struts is None
    assert not found.north_known


def test_what_is_known_is_kept_and_uv_alone_is_enough():
    uv = ring_hdr(MIRROR, SHAPE)
    alone = self_calibrate(uv, uv_id="left")
    assert (alone.registration, alone.cameras["uv"].camera_id) == (None, "left")
    stated = Mirror(160, 120, 31, 110)
    assert self_calibrate(uv, known=Calibration(mirror=stated)).mirror == stated


@pytest.mark.parametrize(
    ("mirror", "conditions"),
    [
        (MIRROR, {"level": True}),  # a sea horizon is a third circle
        (MIRROR, {"surround": 30000}),
        (Mirror(161.3, 118.6, 30, 112, sky_outside=False), {}),
        (Mirror(150.2, 124.5, 38, 135), {}),  # cut off by the sensor
    ],
)
def test_other_rings_are_found(mirror, conditions):
    found = fit_ring(ring_hdr(mirror, SHAPE, **conditions)).mirror
    assert ring_error_px(found, mirror) < 0.25
    assert found.sky_outside == mirror.sky_outside


def test_a_level_horizon_over_very_dark_ground_is_not_taken_for_the_inner_rim():
    dusk = ring_hdr(MIRROR, SHAPE, extra=lambda light, _, world: np.where(world[..., 2] > 0, 20000, 70))
    assert ring_error_px(fit_ring(dusk).mirror, MIRROR) < 0.5


def test_a_defocused_ring_is_found():
    rig = Rig()
    found = fit_ring(Eye("uv", World(), rig, Lens(defocus_px=2.5)).hdr()).mirror
    assert ring_error_px(found, true_mirror(rig)) < 1.0


@pytest.mark.parametrize(("lens", "hour"), [(Lens(capped=True), 10), (Lens(diffuser=True), 10), (Lens(), 0)])
def test_a_dark_or_featureless_frame_is_refused(lens, hour):
    with pytest.raises(InputError, match="no mirror ring"):
        self_calibrate(Eye("uv", World(), Rig(128, 96), lens).hdr(hour))


@pytest.mark.parametrize("seed", range(4))
def test_a_picture_with_no_ring_is_refused(seed):
    with pytest.raises(InputError, match="no mirror ring"):
        fit_ring(as_hdr(1 + 9.0 * blobs(seed)))


def test_a_scene_with_no_ring_is_registered_though_its_contrast_is_reversed():
    shapes, flipped = blobs(0).astype(np.float32), blobs(1)
    truth = registration_about([160, 120], [123, 86], True, 31, 0.8)
    green = cv2.GaussianBlur(np.where(flipped, 5 - 3 * shapes, 1 + 2 * shapes), (0, 0), 0.7)
    green = cv2.warpAffine(green, truth.matrix()[:2], (240, 180), borderMode=cv2.BORDER_REFLECT)
    fit = fit_registration(as_hdr(1 + 9 * cv2.GaussianBlur(shapes, (0, 0), 0.7)), as_hdr(green))
    assert misregistration_px(fit.registration, truth, MIRROR) < 0.25


def test_rims_alone_or_unrelated_scenes_are_not_registered():
    fog = [ring_hdr(MIRROR, SHAPE, band, extra=lambda light, *_: np.full_like(light, 5000)) for band in ("uv", "green")]
    for uv, green in (fog, (as_hdr(1 + 9.0 * blobs(0)), as_hdr(1 + 9.0 * blobs(1)))):
        with pytest.raises(InputError, match="too little in common"):
            fit_registration(uv, green)


def test_the_simulated_struts_are_masked_and_little_else():
    rig = Rig(struts_deg=(0.0, 130.0, 250.0))
    found = self_calibrate(Eye("uv", World(), rig).hdr())
    radii = found.mirror.radii_px(found.struts.shape)
    ring = (radii > rig.inner_radius_px + 1) & (radii < rig.outer_radius_px - 1)
    assert found.struts[ring & (rig.open_share("uv") < 0.95)].all()
    assert found.struts[ring].mean() < 0.07


def test_a_bar_is_masked_as_a_bar_and_a_pole_on_the_ground_is_not():
    def add(light, azimuth_deg, world):
        return np.where((np.abs(azimuth_deg - 300) < 2) & (world[..., 2] > 0), 300, light)

    uv = ring_hdr(MIRROR, SHAPE, extra=add)
    uv.log[116:122, 170:] = np.log(20)
    struts = find_struts(uv, MIRROR)
    assert struts.angles_deg == [pytest.approx(90, abs=1)]
    assert struts.mask[116:122, 193:272].all()
    assert not struts.mask[:110].any()


def test_the_focus_score_falls_with_blur_and_ignores_brightness():
    world, rig = World(), Rig()
    views = [Eye("uv", world, rig, Lens(defocus_px=blur)).hdr() for blur in (0, 0.7, 1.5, 2.5, 5)]
    scores = [focus_score(each) for each in views]
    assert np.all(np.diff(scores) < -5)
    assert (scores[0], scores[3]) == (pytest.approx(100, abs=8), pytest.approx(45, abs=8))
    assert focus_score(Hdr(views[2].log - 4, views[2].clipped)) == pytest.approx(scores[2], abs=1)
    assert focus_score(Eye("uv", world, rig, Lens(capped=True)).hdr()) is None
