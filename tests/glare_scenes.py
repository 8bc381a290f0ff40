"""Seas, weather files and labelled views whose truth is known."""

from datetime import UTC, datetime

import cv2
import numpy as np

from skyseam.base.arrays import direction
from skyseam.base.sun import sun_position
from skyseam.services.files.csv_out import write_table

AUGUST_S = datetime(2026, 8, 14, tzinfo=UTC).timestamp()
GULF = (47.5, -63.0)  # open water in the Gulf of St Lawrence; solar noon is near 16:17 UTC


def sea_picture(sun_azimuth_deg, sun_elevation_deg=30, depression_deg=8, surf=False, sky=0.55, seed=0, size=(480, 270)):
    """A camera 50 degrees wide that looks north at random facets, and the pixels that glint makes twice as bright."""
    rng, (width, height) = np.random.default_rng(seed), size
    right, down = np.meshgrid(np.arange(width) - width / 2, np.arange(height) - height / 2)
    rays = direction(0.0, -depression_deg) * width / 2 / np.tan(np.radians(25))
    rays = rays + right[..., None] * [1, 0, 0] + down[..., None] * direction(0.0, -depression_deg - 90)
    rays = (rays / np.linalg.norm(rays, axis=-1, keepdims=True)).astype(np.float32)
    halfway = direction(sun_azimuth_deg, sun_elevation_deg) - rays
    slope2 = (halfway[..., 0] ** 2 + halfway[..., 1] ** 2) / np.maximum(halfway[..., 2], 1e-3) ** 2
    glint = 0.12 * rng.poisson(8 * np.exp(-slope2 / 0.035))  # facets in a pixel that mirror the sun
    waves = cv2.resize(rng.normal(1, 0.08, (height, width // 16)), size, interpolation=cv2.INTER_CUBIC)
    light = waves[..., None] * [0.16, 0.11, 0.06] + glint[..., None]
    if surf:
        edge = down - 0.3 * height + 8 * np.sin(right / 50)
        foam = (np.abs(edge) < 0.08 * height) * np.clip(rng.normal(0.85, 0.15, edge.shape), 0, None)
        light = np.maximum(light, foam[..., None])
    on_sea = rays[..., 2] < 0
    light[~on_sea] = np.multiply(sky, [1.0, 0.9, 0.8])
    picture = np.rint(255 * np.clip(light, 0, 1) ** (1 / 2.2)).astype(np.uint8)
    return picture, on_sea & (cv2.blur(glint, (15, 15)) > 0.11), on_sea


def write_era5(path, variables, times=None, lats=None, lons=None, time_name="valid_time", encoding=None):
    """Each variable is a constant, or a function of hours since AUGUST_S, latitude and longitude."""
    import xarray

    hours = np.arange(10.0, 22) if times is None else np.asarray(times, float)
    lats = np.arange(48.5, 46.4, -0.25) if lats is None else lats
    lons = np.arange(-64, -61.9, 0.25) if lons is None else lons
    grid = np.meshgrid(hours, lats, lons, indexing="ij")
    axes = {time_name: (AUGUST_S + 3600 * hours).astype("datetime64[s]").astype("datetime64[ns]")}
    axes |= {"latitude": lats, "longitude": lons}
    cubes = {name: (list(axes), (v(*grid) if callable(v) else v) + 0 * grid[0]) for name, v in variables.items()}
    xarray.Dataset(cubes, axes).to_netcdf(path, encoding=encoding)
    return path


def labelled_views(path, rows=600, flights=6, names=("none", "intermediate", "severe"), unlabelled=0.0, seed=0):
    """Views graded by the angle between the sun and the camera alone, with image features that follow the grade."""
    rng = np.random.default_rng(seed)
    flight = np.arange(rows) % flights
    utc_s = AUGUST_S + 86400 * flight + rng.uniform(13, 19, rows) * 3600
    off_deg = rng.uniform(-120, 120, rows)
    grade = np.digitize(-np.abs(off_deg), np.linspace(-75, -25, len(names) - 1))
    near_a_step = np.abs(np.abs(off_deg)[:, None] - np.linspace(25, 75, len(names) - 1)).min(axis=1) < 6
    truth = np.array(names)[grade]
    columns = {
        "time": utc_s,
        "lat": np.full(rows, GULF[0]),
        "lon": np.full(rows, GULF[1]),
        "camera_azimuth_deg": (sun_position(utc_s, *GULF)[0] + off_deg) % 360,
        "camera_depression_deg": np.full(rows, 30.0),
        "hfov_deg": np.full(rows, 60.0),
        "vfov_deg": np.full(rows, 40.0),
        "flight": [f"F{number}" for number in flight],
        "wave_height_m": rng.uniform(0.5, 3, rows),
        "lost_share": np.clip(0.25 * grade + rng.normal(0, 0.09, rows), 0, 1),
        "outside_fixes": np.where(near_a_step, 4, 7),
        "inside_fixes": np.full(rows, 12),
        "label": np.where(rng.random(rows) < unlabelled, "", truth),
    }
    write_table(path, columns)
    return truth
