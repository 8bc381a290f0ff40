"""Everything that is worked out from a horizon, written to its folder."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from skyseam.base.arrays import Array
from skyseam.services.files import save_figure
from skyseam.services.horizon.exports import write_horizon
from skyseam.services.horizon.panel import panel_losses
from skyseam.services.horizon.picture import horizon_figure
from skyseam.services.horizon.result import Horizon
from skyseam.services.horizon.sunshine import sun_hours


@dataclass(frozen=True)
class Delivery:
    out: Path | None = None
    picture: Path | None = None  # by default horizon.png in `out`
    clamp: bool = True
    panel_deg: tuple[float, float] | None = None  # tilt and azimuth

    def __call__(self, horizon: Horizon, photo: Array | None = None) -> dict[str, Any]:
        """The summary, with what was written."""
        months, wrote, notes = sun_hours(horizon), [], horizon.notes()
        losses = panel_losses(horizon, *self.panel_deg) if self.panel_deg and months else None
        if self.panel_deg and not losses:
            notes.append("A panel's losses need true north and a position.")
        if picture := self.picture or (self.out and self.out / "horizon.png"):
            save_figure(horizon_figure(horizon, months, photo), picture)
            wrote.append(picture)
        if self.out:
            wrote += write_horizon(horizon, months, self.out, self.clamp, losses)
        panel = {"panel": losses.year} if losses else {}
        return {**horizon.summary(), **panel, "months": list(map(asdict, months)), "wrote": wrote, "notes": notes}
