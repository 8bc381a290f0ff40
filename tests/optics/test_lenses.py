import cv2
import numpy as np
import pytest
from photo_scenes import ZENITH_ANGLE, angles_deg, crop_tags, fisheye_rays, paint, rays_of, sphere_rays

from skyseam.base.errors import InputError
from skyseam.services.files.tags import PhotoTags
from skyseam.services.optics import LENSES, Fisheye, Lens, find_circle, pose_matrix, shot_area, tagged_sphere


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("lens", ZENITH_ANGLE)
def test_a_fisheye_puts_each_direction_at_its_pixel(lens, mirrored):
    rays, inside = fisheye_rays((60, 80), (41.3, 29.6, 28), lens, mirrored=mirrored)
    x, y = Fisheye(41.3, 29.6, 28, Lens(lens), mirrored).to_pixels(*angles_deg(rays[inside]))
    np.testing.assert_allclose([y, x], np.nonzero(inside), atol=1e-4)


@pytest.mark.parametrize("projection", [*LENSES, "1.1,0,-0.1"])
def test_every_lens_inverts(projection):
    lens, angle_deg = Lens(projection, 170), np.random.default_rng(0).uniform(0, 120, 500)
    np.testing.assert_allclose(lens.angle_deg(lens.radius_share(angle_deg)), angle_deg, atol=1e-3)
    assert lens.radius_share(85) == pytest.approx(1)


@pytest.mark.parametrize(
    ("projection", "fov_deg"), [("wide", 180), ("1,0,-2", 180), ("orthographic", 220), ("nan", 180)]
)
def test_a_lens_that_cannot_be_is_refused(projection, fov_deg):
    with pytest.raises(InputError, match=projection):
        Lens(projection, fov_deg)


@pytest.mark.parametrize("seed", range(6))
def test_the_circle_is_found_through_noise_flare_a_caption_and_a_crop(seed):
    rng = np.random.default_rng(seed)
    circle = 320 + rng.uniform(-25, 25), 240 + rng.uniform(-15, 15), rng.uniform(190, 300)
    rays, inside = fisheye_rays((480, 640), circle)
    y, x = np.mgrid[:480, :640]
    flare = 25 * np.exp(-np.hypot(x - rng.uniform(0, 640), y) / 150)
    image = np.uint8(np.clip(paint(rays)[0].max(axis=2) * inside + 6 + flare + rng.normal(0, 3, x.shape), 0, 255))
    cv2.putText(image, "2026-06-21 12:00 gain 1.0", (5, 25), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 255, 2)
    fit = find_circle(cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], 0))
    assert fit.is_clear
    assert fit.circle == pytest.approx(circle, abs=1.5)


def test_a_picture_that_fills_its_frame_has_no_circle():
    assert find_circle(paint(sphere_rays())[0][60:300, :320].max(axis=2)) is None


def test_crop_and_pose_tags_place_each_pixel_after_shrinking():
    tags = PhotoTags(xmp={name: str(value) for name, value in crop_tags(7200, 900, 600, 4000, 2000).items()})
    sphere, (y, x) = tagged_sphere(tags, (200, 400)), np.mgrid[:200, :400]
    seen = rays_of(*sphere.to_angles(x, y)) @ pose_matrix(70, 9, -14).T
    np.testing.assert_allclose(seen, sphere_rays(70, 9, -14)[60:260, 90:490], atol=1e-9)
    np.testing.assert_allclose(sphere.to_pixels(*sphere.to_angles(x, y)), [x, y], atol=1e-6)
    with pytest.raises(InputError, match="cropped, turned or stretched"):
        tagged_sphere(tags, (150, 400))


@pytest.mark.parametrize("filling", ["black", "grey", "blur", "none"])
def test_a_filled_pole_was_not_shot(filling):
    picture = paint(sphere_rays(), lambda azimuth, elevation: (elevation > 10) & (azimuth > 180))[0]
    fillings = {"black": 0, "grey": 128, "blur": cv2.blur(picture, (61, 31))[:40], "none": picture[:40]}
    picture[:40] = fillings[filling]
    shot = shot_area(cv2.imdecode(cv2.imencode(".jpg", picture)[1], 1))
    assert shot[48:].all()
    assert shot[:40].mean() == (filling == "none")
