"""Noticing that the panorama is a mirror image, which no frame shows: the compass then turns against the GPS."""

from skyseam.base.arrays import wrap_deg
from skyseam.device.daemon.events import Events

FITS_DEG = 12.0
# Of the error that a mirror image would make. Less is lost in the GPS's own, and more is like driving in reverse.
LEAST_TELLING_DEG, MOST_TELLING_DEG = 30.0, 150.0
ENOUGH_VOTES = 3
REMEDY = "Its headings are withheld. Calibrate north with two landmarks, about 90 degrees apart"


class HandednessWatch:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._votes = 0  # for a mirror image, less those against

    def checked(self, compass_deg: float | None, rotation_deg: float | None, gps_deg: float | None) -> float | None:
        """The compass's heading, unless it has been seen to turn the wrong way."""
        if compass_deg is not None and rotation_deg is not None and gps_deg is not None:
            self._vote(wrap_deg(compass_deg - gps_deg), wrap_deg(2 * rotation_deg))
        return None if "compass" in self._events.open else compass_deg

    def _vote(self, error_deg: float, if_mirrored_deg: float) -> None:
        if not LEAST_TELLING_DEG < abs(if_mirrored_deg) < MOST_TELLING_DEG:
            return
        vote = (abs(error_deg - if_mirrored_deg) < FITS_DEG) - (abs(error_deg) < FITS_DEG)
        self._votes = min(max(self._votes + vote, -ENOUGH_VOTES), ENOUGH_VOTES)
        if self._votes == ENOUGH_VOTES:
            self._events.hold("compass", "it turns against the GPS, so the panorama is a mirror image", REMEDY)
        elif self._votes <= 0:
            self._events.clear("compass")
