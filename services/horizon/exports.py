"""A horizon as files: our own tables, and the forms that five other programs read."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.files import write_bytes, write_rows, write_table
from skyseam.services.horizon.canopy import gap_fractions
from skyseam.services.horizon.panel import PanelLosses
from skyseam.services.horizon.result import Horizon
from skyseam.services.horizon.sunshine import SunFleck, SunMonth, sun_flecks

OUTPUTS = (
    *("horizon.csv", "changes.csv", "gap-fraction.csv", "sun-hours.csv", "sun-flecks.csv", "panel-losses.csv"),
    *("pvgis.txt", "pvlib.csv", "pvsyst.csv", "nina.hrz", "stellarium/horizon.txt", "stellarium/landscape.ini"),
)
COMPASS = "0 is true north, 90 is east"
PVSYST_STEP_DEG = 3  # as PVsyst itself thins finer profiles
STELLARIUM_TOP_DEG = 89.0  # vertices at the zenith coincide, and it then misdraws their neighbours
SAMPLES_IN_A_BIN = 60
LANDSCAPE = """\
[landscape]
name = skyseam {name}
type = polygonal
polygonal_horizon_list = horizon.txt
polygonal_horizon_list_mode = azDeg_altDeg
"""


def write_horizon(
    horizon: Horizon, months: list[SunMonth], out: Path, clamp: bool = True, losses: PanelLosses | None = None
) -> list[Path]:
    """Write every format. With relative azimuths only our own tables, since no other format can mark them."""
    profile = {
        name: getattr(horizon, name) for name in ("azimuth_deg", "elevation_deg", "low_deg", "high_deg", "confidence")
    }
    same = {"north": horizon.north, "simulated": horizon.simulated}
    columns = {name: values.round(3) for name, values in profile.items()} | {"at_least": horizon.at_least}
    written = [out / "horizon.csv"]
    write_table(written[0], columns | {name: np.full(len(horizon.at_least), value) for name, value in same.items()})

    def table(name: str, header: Iterable[str], rows: Iterable[Mapping[str, Any]]) -> None:
        written.append(out / name)
        write_rows(out / name, list(header), rows)

    table("changes.csv", ["after", "by", "kind", "change"], horizon.summary()["changes"])
    if horizon.dome:
        table("gap-fraction.csv", (gaps := gap_fractions(horizon.dome))[0], gaps)
    if months:
        table("sun-hours.csv", (field.name for field in fields(SunMonth)), map(asdict, months))
        table("sun-flecks.csv", (field.name for field in fields(SunFleck)), map(asdict, sun_flecks(horizon)))
    if losses:
        table("panel-losses.csv", losses.rows[0], losses.rows)
    if not horizon.why_no_exports:
        for name, text in _Exports(horizon, clamp).files().items():
            written.append(out / name)
            write_bytes(out / name, text.encode())
    for name in OUTPUTS:  # an earlier run's would pass for this horizon's
        if out / name not in written:
            (out / name).unlink(missing_ok=True)
    return written


class _Exports:
    """Solar programs get each bin's mean shading. A telescope gets the outline's highest point."""

    def __init__(self, horizon: Horizon, clamp: bool) -> None:
        self._horizon, self._clamp = horizon, clamp

    def files(self) -> dict[str, str]:
        whole_deg = np.arange(360.0)
        outline_deg = self._horizon.filled_deg
        mean_deg = self._bins(self._horizon.shading_deg, whole_deg).mean(axis=1)
        centres_deg = whole_deg + 0.5  # Stellarium can misdraw a vertex at exactly 0 or 180
        closed_deg = np.arange(361.0)
        return {
            "pvgis.txt": "".join(f"{height:z.2f}\n" for height in mean_deg),
            "pvlib.csv": "horizon_azimuth,horizon_elevation\n" + _points(whole_deg, mean_deg, ","),
            "pvsyst.csv": self._pvsyst(),
            "nina.hrz": self._header(COMPASS) + _points(closed_deg, self._bins(outline_deg, closed_deg).max(axis=1)),
            "stellarium/horizon.txt": self._header(COMPASS)
            + _points(centres_deg, self._bins(outline_deg, centres_deg).mean(axis=1).clip(max=STELLARIUM_TOP_DEG)),
            "stellarium/landscape.ini": LANDSCAPE.format(name=re.sub(r"[^\w .-]", "_", self._horizon.name)),
        }

    def _pvsyst(self) -> str:
        """PVsyst's own azimuths: 0 faces the equator and west is positive, in either hemisphere."""
        own_deg = np.arange(-180.0, 181.0, PVSYST_STEP_DEG)
        if self._horizon.site and self._horizon.site[0] < 0:
            compass_deg, convention = -own_deg, "0 is true north, 90 is west. Import as counterclockwise, north at 0"
        else:
            compass_deg, convention = own_deg + 180, "0 is true south, 90 is west. Import as clockwise, north at 180"
        mean_deg = self._bins(self._horizon.shading_deg, compass_deg, PVSYST_STEP_DEG).mean(axis=1)
        return self._header(convention) + _points(own_deg, mean_deg, ";")

    def _bins(self, heights_deg: Array, centres_deg: Array, width_deg: float = 1.0) -> Array:
        heights_deg = heights_deg.clip(0 if self._clamp else -90)
        within_deg = width_deg * ((np.arange(SAMPLES_IN_A_BIN) + 0.5) / SAMPLES_IN_A_BIN - 0.5)
        columns = np.floor((centres_deg[:, None] + within_deg) / 360 * len(heights_deg)).astype(int)
        return np.asarray(heights_deg[columns % len(heights_deg)])

    def _header(self, convention: str) -> str:
        horizon = self._horizon
        lines = [
            f"skyseam: the horizon of {horizon.origin}",
            f"Azimuth and height in degrees. Azimuth {convention}",
            *(["Latitude {:.5f}, Longitude {:.5f}".format(*horizon.site)] if horizon.site else []),
            *(["Heights below 0 are given as 0"] if self._clamp else []),
            *horizon.notes(),
        ]
        return "".join(f"# {' '.join(line.split())}\n" for line in lines)


def _points(azimuth_deg: Iterable[float], height_deg: Iterable[float], separator: str = " ") -> str:
    return "".join(f"{az:zg}{separator}{height:z.2f}\n" for az, height in zip(azimuth_deg, height_deg, strict=True))
