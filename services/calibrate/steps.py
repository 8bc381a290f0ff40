"""The steps of a calibration. Each takes the calibration so far, and gives it back with one more part measured."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.calibrate.sightings import Sightings
from skyseam.services.calibrate.sources import Source
from skyseam.services.hdr import Hdr, SensorCalibration
from skyseam.services.optics import (
    Calibration,
    Circle,
    Fisheye,
    Mirror,
    NorthFit,
    find_struts,
    fit_darks,
    fit_fisheye,
    fit_flat,
    fit_landmarks,
    fit_linearity,
    fit_registration,
    fit_ring,
    fit_sun_path,
    pictures,
    rms,
    self_calibrate,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Sources = Mapping[str, Source]
UNMOVED_SHARE = 0.01  # of the outer radius: a ring found this near the last one is the same ring


@dataclass(frozen=True)
class Step:
    calibration: Calibration
    findings: dict[str, Any]
    picture: "Figure"


def dark(calibration: Calibration, sources: Sources) -> Step:
    fits, findings = {}, {}
    for band, source in sources.items():
        fit = fits[band] = fit_darks(source.darks(), source.info)
        parts = {name: getattr(fit, name) for name in ("black_level", "read_noise", "offsets", "dark_rate")}
        calibration = _bound(calibration, band, source, **parts, hot_pixels=fit.hot_pixels)
        calibration = calibration.with_parts({f"{band}_dark_counts": rms(fit.after)})
        findings[band] = {
            "black_level": fit.black_level,
            "read_noise_counts": fit.read_noise,
            "hot_pixels": len(fit.hot_pixels),
            "fixed_pattern": fit.offsets is not None,
            "dark_current": fit.dark_rate is not None,
            "uncorrected_counts": rms(fit.before),
            "residual_counts": rms(fit.after),
        }
    return Step(calibration, findings, pictures.draw_darks(fits))


def linearity(calibration: Calibration, sources: Sources) -> Step:
    fits, findings = {}, {}
    for band, source in sources.items():
        fit = fits[band] = fit_linearity(source.ladder(), sensor_of(calibration, band))
        calibration = _bound(calibration, band, source, white_level=fit.white_level, bend=fit.bend)
        calibration = calibration.with_parts({f"{band}_linearity_percent": 100 * rms(fit.after)})
        findings[band] = {
            "white_level": fit.white_level,
            "bend_percent": 100 * fit.bend,
            "uncorrected_percent": 100 * rms(fit.before),
            "residual_percent": 100 * rms(fit.after),
        }
    return Step(calibration, findings, pictures.draw_linearity(fits))


def flat(calibration: Calibration, sources: Sources) -> Step:
    fits, findings = {}, {}
    for band, source in sources.items():
        sensor = replace(sensor_of(calibration, band), dead_pixels=None)
        fit = fits[band] = fit_flat(source.flats(sensor), source.info.bayer, sensor.bad_pixels())
        calibration = _bound(calibration, band, source, log_flat=fit.log_flat, dead_pixels=fit.dead_pixels)
        residual_percent = None if fit.residual is None else 100 * fit.residual
        calibration = calibration.with_parts({f"{band}_flat_percent": residual_percent})
        findings[band] = {
            "dead_pixels": len(fit.dead_pixels),
            "uncorrected_percent": 100 * fit.unevenness,
            "residual_percent": residual_percent,
        }
    return Step(calibration, findings, pictures.draw_flats(fits))


def register(calibration: Calibration, sources: Sources) -> Step:
    calibration, uv = view(calibration, sources, "uv")
    calibration, green = view(calibration, sources, "green")
    fit = fit_registration(uv, green)
    found = fit.registration
    uv_middle, green_middle = ((np.array(hdr.log.shape[::-1]) - 1) / 2 for hdr in (uv, green))
    findings = {
        "flip": found.flip,
        "rotation_deg": found.rotation_deg,
        "scale": found.scale,
        "middle_shift_px": ((found.matrix() @ [*uv_middle, 1])[:2] - green_middle).tolist(),
        "residual_px": fit.residual_px,
    }
    calibration = calibration.with_parts({"registration_px": fit.residual_px}, registration=found)
    return Step(calibration, findings, pictures.draw_registration(uv, green, found))


def mirror(calibration: Calibration, sources: Sources, **stated: Any) -> Step:
    """`stated` holds fields of `Mirror` that the user knows. What was stated before stays while the ring does."""
    if calibration.lens:
        return lens(calibration, sources, clockwise=stated.get("clockwise"))
    calibration, uv = view(calibration, sources, "uv")
    ring, last = fit_ring(uv), calibration.mirror
    circles = {name: getattr(ring.mirror, name) for name in ("centre_x", "centre_y", "inner_px", "outer_px")}
    found, unmoved = ring.mirror, None
    if isinstance(last, Mirror) and all(
        abs(getattr(last, name) - px) < UNMOVED_SHARE * last.outer_px for name, px in circles.items()
    ):
        found = unmoved = replace(last, **circles)
    found = replace(found, **stated)
    dropped = [] if unmoved else ["struts"]
    dropped += [] if found == unmoved else ["attitude"]
    findings = {
        **describe_mirror(found),
        "residual_px": ring.residual_px,
        "to_redo": [{"attitude": "north"}.get(n, n) for n in dropped if getattr(calibration, n) is not None],
    }
    residuals = {"mirror_px": ring.residual_px} | ({"north_deg": None} if "attitude" in dropped else {})
    calibration = calibration.with_parts(residuals, mirror=found, **dict.fromkeys(dropped))
    return Step(calibration, findings, pictures.draw_geometry(uv, calibration))


def lens(
    calibration: Calibration, sources: Sources, circle: Circle | None = None, clockwise: bool | None = None
) -> Step:
    """A fisheye's image circle, found or given. The handedness and north stay while the circle does."""
    if calibration.lens is None:
        raise InputError("this rig has a mirror. For a fisheye, set optics.lens in the config")
    model, last = calibration.lens, calibration.mirror
    calibration, sky = view(calibration, sources, "uv")
    found, residual_px = (Fisheye(*circle, model), None) if circle else fit_fisheye(sky, model)
    names = "centre_x", "centre_y", "outer_px"
    unmoved = last and all(abs(getattr(last, n) - getattr(found, n)) < UNMOVED_SHARE * last.outer_px for n in names)
    found = replace(found, clockwise=bool(last and last.clockwise) if clockwise is None else clockwise)
    is_same = last and unmoved and found.clockwise == last.clockwise
    to_redo = ["north"] if calibration.attitude and not is_same else []
    if to_redo:
        calibration = calibration.with_parts({"north_deg": None}, attitude=None)
    calibration = calibration.with_parts({"mirror_px": residual_px}, mirror=found)
    findings = {**describe_mirror(found), "residual_px": residual_px, "to_redo": to_redo}
    return Step(calibration, findings, pictures.draw_geometry(sky, calibration))


def struts(calibration: Calibration, sources: Sources, painted: Array | None = None) -> Step:
    """`painted` is a mask of the user's own, which takes the place of the search."""
    calibration, uv, found = _view_with_mirror(calibration, sources)
    findings: dict[str, Any] = {}
    if isinstance(found, Fisheye) and painted is None:
        return Step(calibration, {"struts": 0}, pictures.draw_geometry(uv, calibration))
    if (mask := painted) is None:
        assert isinstance(found, Mirror)
        spokes = find_struts(uv, found)
        mask, findings = spokes.mask, {"struts": len(spokes.angles_deg), "image_angles_deg": spokes.angles_deg}
    elif mask.shape != uv.log.shape:
        raise InputError(f"the mask must have the UV sensor's {uv.log.shape[1]}x{uv.log.shape[0]} pixels")
    radii = found.radii_px(mask.shape)
    hidden = float(mask[(radii > found.inner_px) & (radii < found.outer_px)].mean())
    if hidden > 0.5:
        raise InputError(f"the mask hides {100 * hidden:.0f}% of the ring. Paint the struts white, on black")
    calibration = calibration.with_parts({}, struts=mask if mask.any() else None)
    return Step(calibration, {**findings, "hidden_percent": 100 * hidden}, pictures.draw_geometry(uv, calibration))


def look(calibration: Calibration, sources: Sources) -> Step:
    """Only the picture, to read landmarks' pixels from."""
    calibration, uv, _ = _view_with_mirror(calibration, sources)
    return Step(calibration, {}, pictures.draw_geometry(uv, calibration))


def landmarks(calibration: Calibration, sources: Sources, marks: Array) -> Step:
    calibration, uv, found = _view_with_mirror(calibration, sources)
    fit = fit_landmarks(marks, found, calibration.attitude)
    calibration, findings = _facing_north(calibration, fit)
    if not fit.attitude.tilt_deg > 1e-6:
        findings |= {"tilt_deg": None, "tilt_azimuth_deg": None}
    if len(marks) == 1:
        findings["notes"] = ["One landmark cannot check the handedness. Add another, about 90 degrees from it."]
    return Step(calibration, findings, pictures.draw_geometry(uv, calibration, fit))


def sun(sightings: Sightings) -> Step:
    assert sightings.calibration.mirror is not None
    fit = fit_sun_path(sightings.pixels, sightings.directions, sightings.calibration.mirror)
    calibration, findings = _facing_north(sightings.calibration, fit)
    counts = {"captures": sightings.searched, "sightings": len(fit.used), "used": int(fit.used.sum())}
    return Step(
        calibration, counts | findings, pictures.draw_sun_path(sightings.view, calibration, fit, sightings.directions)
    )


def describe_mirror(found: Mirror | Fisheye) -> dict[str, Any]:
    if isinstance(found, Fisheye):
        shape: dict[str, Any] = {"lens": found.lens.projection, "fov_deg": found.lens.fov_deg}
    else:
        eccentricity = (1 + (1 - found.xi**2) ** 0.5) / found.xi
        shape = {"eccentricity": eccentricity, "sky": "outside" if found.sky_outside else "inside"}
    return {
        "centre_px": [found.centre_x, found.centre_y],
        "radii_px": [found.inner_px, found.outer_px],
        "elevations_deg": [found.bottom_deg, found.top_deg],
        **shape,
        "handedness": "clockwise" if found.clockwise else "anticlockwise",
    }


def sensor_of(calibration: Calibration, band: str) -> SensorCalibration:
    return calibration.sensor(band) or SensorCalibration()


def view(calibration: Calibration, sources: Sources, band: str) -> tuple[Calibration, Hdr]:
    """One corrected capture, and the calibration bound to the camera that took it."""
    if band not in sources:
        raise InputError(f"this step needs the {band} band. Give --{band}, or enable cameras.{band} in the config")
    calibration = _bound(calibration, band, sources[band])
    return calibration, sources[band].view(sensor_of(calibration, band))


def _bound(calibration: Calibration, band: str, source: Source, **sensor: Any) -> Calibration:
    info = source.info
    return calibration.with_camera(band, info.camera_id or None, (info.height, info.width), **sensor)


def _view_with_mirror(calibration: Calibration, sources: Sources) -> tuple[Calibration, Hdr, Mirror | Fisheye]:
    calibration, uv = view(calibration, sources, "uv")
    calibration = self_calibrate(uv, known=calibration)
    assert calibration.mirror is not None
    return calibration, uv, calibration.mirror


def _facing_north(calibration: Calibration, fit: NorthFit) -> tuple[Calibration, dict[str, Any]]:
    handedness = describe_mirror(fit.mirror)["handedness"]
    findings = {**vars(fit.attitude), "handedness": handedness, "residual_deg": fit.residual_deg}
    return calibration.with_parts({"north_deg": fit.residual_deg}, mirror=fit.mirror, attitude=fit.attitude), findings
