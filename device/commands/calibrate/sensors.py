"""The steps that measure each sensor by itself."""

from skyseam.device.commands.calibrate.session import Session, step_options
from skyseam.device.commands.common import Summary, command
from skyseam.services.calibrate import steps


@command("skyseam calibrate dark\nskyseam calibrate dark --uv darks --white-level 1023 --out calibration.npz")
@step_options
def dark(session: Session) -> Summary:
    """Black level, noise, dark current and hot pixels.

    Cap both lenses, and let the unit reach its working temperature. As files: a folder of raw frames with
    exposures.csv, with two or more at a short exposure and some at a long one.
    """
    return session.run("dark", steps.dark)


@command("skyseam calibrate linearity\nskyseam calibrate linearity --uv bracket --out calibration.npz")
@step_options
def linearity(session: Session) -> Summary:
    """The real white level, and any bend in the response.

    Show a still scene in steady light, bright enough to saturate the longest exposure. As files: a raw bracket.
    """
    return session.run("linearity", steps.linearity)


@command("skyseam calibrate flat\nskyseam calibrate flat --uv flats --black-level 16 --out calibration.npz")
@step_options
def flat(session: Session) -> Summary:
    """Vignetting, dust and dead pixels.

    Put a diffuser that passes UV over the whole view, in shade. As files: one or more raw frames, or a raw bracket.
    """
    return session.run("flat", steps.flat)
