"""One known landscape, as 360 cameras and fisheyes save it, by projections written apart from the product's."""

import cv2
import numpy as np
import piexif
from PIL import Image

SITE = 47.5, 8.25


def ridge_deg(azimuth_deg):
    """It has no symmetry, so a turn or a mirror image shows."""
    turn = np.radians(azimuth_deg)
    return 14 + 6 * np.sin(turn) + 4 * np.sin(2 * turn + 1) + 2 * np.cos(5 * turn)


def above_ridge(azimuth_deg, elevation_deg):
    return elevation_deg > ridge_deg(azimuth_deg)


def angles_deg(rays):
    return np.degrees(np.arctan2(rays[..., 0], rays[..., 1])) % 360, np.degrees(np.arcsin(rays[..., 2].clip(-1, 1)))


def rays_of(azimuth_deg, elevation_deg):
    around, up = np.broadcast_arrays(np.radians(azimuth_deg), np.radians(elevation_deg))
    return np.stack([np.sin(around) * np.cos(up), np.cos(around) * np.cos(up), np.sin(up)], axis=-1)


def paint(rays, is_sky=above_ridge, sun_deg=None):
    """RGB, and the true mask."""
    azimuth_deg, elevation_deg = angles_deg(rays)
    sky, up = is_sky(azimuth_deg, elevation_deg), np.clip(elevation_deg / 90, 0, 1)[..., None]
    blue = (1 - up) * [175, 205, 240] + up * [95, 145, 225]
    if sun_deg:
        apart_deg = np.degrees(np.arccos(np.clip(rays @ rays_of(*sun_deg), -1, 1)))
        blue = blue + 600 * np.exp(-apart_deg[..., None] / 3)
    rng = np.random.default_rng(7)
    grain = cv2.GaussianBlur(rng.normal(0, 45, sky.shape), (0, 0), 1.5) * np.cos(np.radians(elevation_deg)) ** 0.5
    ground = [72, 84, 52] + grain[..., None]
    return np.uint8(np.clip(np.where(sky[..., None], blue, ground), 0, 255)), sky


def sphere_rays(heading_deg=0.0, pitch_deg=0.0, roll_deg=0.0, width=720):
    y, x = np.mgrid[: width // 2, :width] + 0.5
    east, north, up = np.moveaxis(rays_of(x / width * 360 - 180, 90 - y / width * 360), -1, 0)
    heading, pitch, roll = np.radians([heading_deg, pitch_deg, roll_deg])
    east, up = east * np.cos(roll) + up * np.sin(roll), up * np.cos(roll) - east * np.sin(roll)
    north, up = north * np.cos(pitch) - up * np.sin(pitch), up * np.cos(pitch) + north * np.sin(pitch)
    east, north = east * np.cos(heading) + north * np.sin(heading), north * np.cos(heading) - east * np.sin(heading)
    return np.stack([east, north, up], axis=-1)


ZENITH_ANGLE = {  # in radians, from the share of the radius of a 180-degree circle
    "equidistant": lambda share: share * np.pi / 2,
    "equisolid": lambda share: 2 * np.arcsin(np.minimum(share / 2**0.5, 1)),
    "stereographic": lambda share: 2 * np.arctan(share),
}


def fisheye_rays(shape, circle, lens="equidistant", top_deg=0.0, mirrored=False):
    """With the pixels that are inside the circle. Looking up with north at the top, east is on the left."""
    y, x = np.mgrid[: shape[0], : shape[1]]
    left, up = (circle[0] - x) * (-1 if mirrored else 1), circle[1] - y
    share = np.hypot(left, up) / circle[2]
    return rays_of(top_deg + np.degrees(np.arctan2(left, up)), 90 - np.degrees(ZENITH_ANGLE[lens](share))), share <= 1


def save(path, pixels, site=SITE, taken=None, zone=None, **gpano):
    def rational(degrees):
        return (int(abs(degrees)), 1), (round(abs(degrees) % 1 * 60_000_000), 1_000_000), (0, 1)

    gps = site and {1: "NS"[site[0] < 0], 2: rational(site[0]), 3: "EW"[site[1] < 0], 4: rational(site[1])}
    times = {piexif.ExifIFD.DateTimeOriginal: taken, piexif.ExifIFD.OffsetTimeOriginal: zone}
    exif = piexif.dump({"GPS": gps or {}, "Exif": {tag: value for tag, value in times.items() if value}})
    xmp = (
        '<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" '
        + " ".join(f'GPano:{name}="{value}"' for name, value in gpano.items())
        + '/></rdf:RDF></x:xmpmeta><?xpacket end="w"?>\0'
    )
    Image.fromarray(pixels).save(path, quality=92, exif=exif, xmp=xmp.encode())
    return path


def crop_tags(full_width, left, top, width, height):
    return {
        "ProjectionType": "equirectangular",
        "FullPanoWidthPixels": full_width,
        "FullPanoHeightPixels": full_width // 2,
        "CroppedAreaLeftPixels": left,
        "CroppedAreaTopPixels": top,
        "CroppedAreaImageWidthPixels": width,
        "CroppedAreaImageHeightPixels": height,
    }
