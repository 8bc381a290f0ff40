"""The world's light and its truth."""

import cv2
import numpy as np
import pytest

from skyseam.base.arrays import wrap_deg
from skyseam.base.errors import DeviceFault, InputError
from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.journeys import Site, route
from skyseam.drivers.sim.photograph import Photograph
from skyseam.drivers.sim.shapes import EYE_M, Solid
from skyseam.drivers.sim.terrain import GROUNDS, Terrain
from skyseam.drivers.sim.world import WEATHER_NAMES, World

NOON = 1_441_193_100.0  # 2 September, at the default site
GRID = Grid(65, 360)


def sky_over_ground(world, band, utc_s=NOON):
    radiance, sky = world.light(band, GRID, utc_s).radiance, world.sky_mask(GRID)
    return np.median(radiance[sky]) / np.median(radiance[~sky])


@pytest.mark.parametrize("ground", GROUNDS)
def test_the_profile_is_the_top_of_the_mask(ground):
    world = World(ground=ground, seed=3)
    profile, grid = world.skyline_deg(720), Grid(260, 720)
    top_deg = grid.top_deg - world.sky_mask(grid).argmin(axis=0) * grid.row_deg
    assert np.median(abs(top_deg - profile)) < 0.13
    assert profile.std() > 2 and profile.max() < 45
    assert sky_over_ground(world, "uv") > sky_over_ground(world, "green") * (0.9 if ground == "snow" else 1.5)


def test_a_wall_stands_where_geometry_puts_it_from_any_viewpoint():
    terrain = Terrain("sand", 0)
    faces = np.array([[1, 0, 0, 2], [-1, 0, 0, 2], [0, 1, 0, 1], [0, -1, 0, 1], [0, 0, 1, 6]], np.float32)
    terrain.shapes = [Solid(0.0, 21.0, 2.3, 6.0, "brick", faces, "tiles")]
    grid = Grid(450, 3600, 45, 0)
    for east_m, north_m in ((0.0, 0.0), (1.0, 10.0)):
        ground = ~terrain.is_sky(grid, (east_m, north_m))
        across_deg = wrap_deg(grid.azimuths_deg[ground[-1]])
        expected = np.degrees(np.arctan(np.array([-2 - east_m, 2 - east_m, 6 - EYE_M]) / (20 - north_m)))
        assert [across_deg.min(), across_deg.max(), ground[:, 0].sum() / 10] == pytest.approx(expected, abs=0.11)


def test_trees_have_holes_and_soft_edges():
    fraction = World(ground="forest").sky_fraction(Grid(130, 720))
    below_the_top = np.maximum.accumulate(fraction < 0.5, axis=0)
    assert (below_the_top & (fraction > 0.5))[:80].mean() > 0.01
    assert ((fraction > 0.1) & (fraction < 0.9)).mean() > 0.02


def test_it_is_not_easy():
    """Sunlit walls outshine the sky in green, and snow comes close to it in UV."""
    world = World(weather="clear")
    green, sky = world.light("green", GRID, NOON).radiance, world.sky_fraction(GRID)
    assert np.percentile(green[sky == 0], 99) > 1.5 * np.median(green[sky == 1])
    assert sky_over_ground(World(ground="snow", weather="clear"), "uv") < 1.3
    assert sky_over_ground(World(weather="fog"), "uv") < sky_over_ground(World(weather="overcast"), "uv") / 2


def test_the_sun_is_in_its_place_and_cloud_hides_it():
    world, utc_s = World(ground="sand", weather="clear"), NOON + 3 * 3600
    radiance = world.light("uv", GRID, utc_s).radiance
    row, column = np.unravel_index(radiance.argmax(), radiance.shape)
    assert (GRID.azimuths_deg[column], GRID.elevations_deg[row]) == pytest.approx(world.sun_deg(utc_s), abs=0.6)
    assert radiance.max() > 1000 * np.median(radiance)
    assert World(ground="sand", weather="overcast").light("uv", GRID, utc_s).radiance.max() < 1


@pytest.mark.parametrize("weather", WEATHER_NAMES)
def test_light_is_positive_and_fades_into_night(weather):
    lights = [World(weather=weather).light("uv", GRID, NOON + h * 3600).radiance for h in (0, 6, 7, 7.6, 12)]
    assert all(light.dtype == np.float32 and light.min() > 0 and np.isfinite(light).all() for light in lights)
    medians = np.array([np.median(light) for light in lights])
    assert (np.diff(medians) < 0).all() and medians[0] > 1e5 * medians[-1]


def test_clouds_drift_and_seeds_repeat():
    def change(other, seconds):
        first, second = World().light("green", GRID, NOON), other.light("green", GRID, NOON + seconds)
        return np.abs(np.log(first.radiance / second.radiance))[:20].mean()

    assert change(World(), 0) == 0
    assert change(World(), 1) < 0.01 < 0.1 < change(World(), 600)
    assert change(World(seed=1), 0) > 0.1


def test_changing_weather_brings_clear_and_closed_skies():
    levels = [World(weather="changing").weather_at(NOON + hours * 3600).cloud_level for hours in range(0, 720, 3)]
    assert min(levels) < -3 and max(levels) > 3


def test_a_route_changes_the_skyline_and_brings_it_back():
    world = World(route(Site(), NOON))
    here, near, far, again = (world.skyline_deg(360, NOON + s) for s in (0, 1, 40, 3 * world.journey.lap_s))
    assert abs(here - again).mean() < 0.01 < abs(here - near).mean() < abs(here - far).mean()


def test_a_photograph_keeps_its_directions_and_bands(tmp_path):
    image = np.ones((180, 360, 3), np.float32)
    image[68:72, 88:92] = (50, 8, 1)
    cv2.imwrite(str(path := tmp_path / "scene.hdr"), image)
    uv, green = (Photograph(path).light(band, GRID, 0).radiance for band in ("uv", "green"))
    rows, columns = np.nonzero(uv > 10 * uv.min())
    assert (GRID.azimuths_deg[columns].mean(), GRID.elevations_deg[rows].mean()) == pytest.approx((90, 20))
    assert uv.max() / green.max() == pytest.approx(50 / 8, rel=0.02)


def test_bad_choices_are_named(tmp_path):
    with pytest.raises(InputError, match=r"lava.*suburban"):
        World(ground="lava")
    cv2.imwrite(str(path := tmp_path / "flat.png"), np.zeros((4, 8), np.uint8))
    with pytest.raises(DeviceFault, match=r"flat\.png"):
        Photograph(path).light("uv", GRID, 0)
