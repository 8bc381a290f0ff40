"""A horizon, from a station or from photos, and what it says of itself."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg, known_median
from skyseam.base.text import iso_time
from skyseam.services.horizon.canopy import canopy_indices
from skyseam.services.horizon.dome import Dome
from skyseam.services.horizon.motion import filled

if TYPE_CHECKING:
    from skyseam.services.horizon.changes import Change

MOST_FILLED_SHARE = 0.25
SOLID_WITHIN_DEG = 1.0  # a mask is coarser than its outline
HIDDEN_SKY = 0.05  # of sky-view factor


@dataclass(frozen=True)
class Horizon:
    """The arrays have one value for each column, clockwise from azimuth 0."""

    elevation_deg: Array  # the median; NaN where unknown, as behind a strut
    low_deg: Array  # the 10th percentile
    high_deg: Array  # the 90th
    confidence: Array
    at_least: Array
    why_relative: str  # empty if azimuth 0 is true north
    north_given: bool
    site: tuple[float, float] | None
    captures: int
    first_utc_s: float
    last_utc_s: float
    simulated: bool
    flagged: dict[str, int]
    changes: list["Change"]  # in the whole recording
    dome: Dome | None  # from the sky's masks. Without them, all under the outline is taken as solid

    @property
    def azimuth_deg(self) -> Array:
        return column_azimuths_deg(len(self.elevation_deg))

    @property
    def north(self) -> str:
        return "relative" if self.why_relative else "true"

    @property
    def filled_deg(self) -> Array:
        return filled(self.elevation_deg)

    @property
    def shading_deg(self) -> Array:
        """For solar programs, which take all under it as solid. One twig overhead must not close a whole azimuth."""
        outline_deg = self.filled_deg
        wall_deg = self.dome.wall_deg(len(outline_deg)) if self.dome else outline_deg
        return np.where(outline_deg - wall_deg > SOLID_WITHIN_DEG, wall_deg, outline_deg)

    @property
    def origin(self) -> str:
        return f"{self.captures} {'simulated ' * self.simulated}skylines up to {iso_time(self.last_utc_s, 'seconds')}"

    @property
    def name(self) -> str:
        return iso_time(self.last_utc_s)[:10]

    @property
    def why_no_exports(self) -> str:
        """Other programs' formats can say neither "relative" nor "unknown"."""
        if self.why_relative:
            return f"Azimuths are relative, so there are no sun hours and no exports. {self.why_relative}."
        is_partial = np.isnan(self.elevation_deg).mean() > MOST_FILLED_SHARE
        return "Over a quarter of the horizon is unknown, so there are no exports." if is_partial else ""

    @property
    def outline_sky_view_factor(self) -> float:
        return float(np.mean(np.cos(np.radians(self.filled_deg.clip(0))) ** 2))

    @property
    def sky_view_factor(self) -> float:
        """The share of an even sky's light that reaches a level surface."""
        return self.dome.view_factor() if self.dome else self.outline_sky_view_factor

    @property
    def visible_sky_fraction(self) -> float:
        """The share of the upper hemisphere's solid angle that is sky: a forest's canopy openness."""
        return self.dome.openness() if self.dome else float(np.mean(1 - np.sin(np.radians(self.filled_deg.clip(0)))))

    def sky_at(self, azimuth_deg: Array, elevation_deg: Array) -> tuple[Array, Array]:
        """The share of sky in each direction, which is 0 below the level horizon; and whether that is a guess."""
        column = (azimuth_deg / 360 * len(self.at_least)).astype(int) % len(self.at_least)
        if self.dome:
            share, is_seen = self.dome.at(azimuth_deg, elevation_deg)
            return share, ~is_seen & (self.dome.guesses_all_unseen | self._doubtful[column])
        return (elevation_deg > self.filled_deg.clip(0)[column]).astype(float), self._doubtful[column]

    @property
    def _doubtful(self) -> Array:
        return np.asarray(self.at_least | np.isnan(self.elevation_deg))

    def notes(self) -> list[str]:
        unknown_deg, cut_deg = (360 * mask.mean() for mask in (np.isnan(self.elevation_deg), self.at_least))
        outline = self.outline_sky_view_factor
        notes = {
            self.why_no_exports: self.why_no_exports,
            "There is no position, so there are no sun hours. Give --site.": not self.site,
            f"{unknown_deg:.1f} deg of azimuth are unknown, and filled in with straight lines.": unknown_deg,
            f"Over {cut_deg:.1f} deg of azimuth the skyline leaves the view. It is taken at the view's edge, "
            "so the exports, and above that edge the sky view and the sun hours, may show too much sky.": cut_deg,
            "Much sky shows under the outline. The figures count it, and solar programs get a lower horizon that "
            "hides as much light. horizon.csv and the astronomy programs' files hold the outline, whose sky-view "
            f"factor is {outline:.2f}.": self.sky_view_factor - outline > HIDDEN_SKY,
        }
        return [*self._remarks(), *(note for note, applies in notes.items() if applies)]

    def summary(self) -> dict[str, Any]:
        measures = {
            "mean_elevation_deg": float(self.filled_deg.mean()),
            "median_spread_deg": known_median(self.high_deg - self.low_deg),
            "sky_view_factor": self.sky_view_factor,
            "visible_sky_fraction": self.visible_sky_fraction,
        }
        changes = [
            {
                "after": iso_time(change.after_utc_s, "seconds"),
                "by": iso_time(change.by_utc_s, "seconds"),
                "kind": change.kind,
                "change": change.words,
            }
            for change in self.changes
        ]
        canopy = {"canopy": canopy_indices(self.dome)} if self.dome else {}
        return {**self._facts(), **measures, **canopy, "changes": changes}

    def _remarks(self) -> list[str]:
        given = "North is as given. That mends no tilt or mirrored view: check east against west."
        return ["The cameras were simulated."] * self.simulated + [given] * self.north_given

    def _facts(self) -> dict[str, Any]:
        return {
            "captures": self.captures,
            "start": iso_time(self.first_utc_s, "seconds"),
            "end": iso_time(self.last_utc_s, "seconds"),
            "flagged": self.flagged,
            "north": self.north,
            "simulated": self.simulated,
        }
