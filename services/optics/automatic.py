"""The geometry that one ordinary daylight capture reveals."""

from skyseam.services.hdr import Hdr
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.circle import fit_fisheye
from skyseam.services.optics.registration import fit_registration
from skyseam.services.optics.ring import fit_ring
from skyseam.services.optics.struts import find_struts


def self_calibrate(
    uv: Hdr,
    green: Hdr | None = None,
    known: Calibration | None = None,
    uv_id: str | None = None,
    green_id: str | None = None,
) -> Calibration:
    """Add what `known` lacks of mirror, struts and registration. Raises `InputError` if the frames cannot tell."""
    calibration = (known or Calibration()).with_camera("uv", uv_id, uv.log.shape)
    if calibration.mirror is None and calibration.lens:
        fisheye, residual_px = fit_fisheye(uv, calibration.lens)
        calibration = calibration.with_parts({"mirror_px": residual_px}, mirror=fisheye)
    elif calibration.mirror is None:
        ring = fit_ring(uv)
        calibration = calibration.with_parts({"mirror_px": ring.residual_px}, mirror=ring.mirror)
        if calibration.struts is None and (struts := find_struts(uv, ring.mirror)).angles_deg:
            calibration = calibration.with_parts({}, struts=struts.mask)
    if green is not None and calibration.registration is None:
        fit = fit_registration(uv, green)
        calibration = calibration.with_camera("green", green_id, green.log.shape)
        calibration = calibration.with_parts({"registration_px": fit.residual_px}, registration=fit.registration)
    return calibration
