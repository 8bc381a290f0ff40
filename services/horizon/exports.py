"""A horizon as files: our own tables, and the forms that five other programs read."""

from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.text import iso_time
from skyseam.services.files import write_bytes, write_rows, write_table
from skyseam.services.horizon.combine import Horizon
from skyseam.services.horizon.sunshine import SunMonth

COMPASS = "0 is true north, 90 is east"
PVSYST_STEP_DEG = 3  # as PVsyst itself thins finer profiles
SAMPLES_IN_A_BIN = 60
LANDSCAPE = """\
[landscape]
name = skyseam {day}
type = polygonal
polygonal_horizon_list = horizon.txt
polygonal_horizon_list_mode = azDeg_altDeg
"""


def write_horizon(horizon: Horizon, months: list[SunMonth], out: Path, clamp: bool = True) -> list[Path]:
    """Write every format. With relative azimuths only our own tables, since no other format can mark them."""
    profile = {
        name: getattr(horizon, name) for name in ("azimuth_deg", "elevation_deg", "low_deg", "high_deg", "confidence")
    }
    same = {"north": horizon.north, "simulated": horizon.simulated}
    columns = {name: values.round(3) for name, values in profile.items()} | {"at_least": horizon.at_least}
    written = [out / "horizon.csv", out / "changes.csv"]
    write_table(written[0], columns | {name: np.full(len(horizon.at_least), value) for name, value in same.items()})
    write_rows(written[1], ["after", "by", "kind", "change"], horizon.summary()["changes"])
    if months:
        written.append(out / "sun-hours.csv")
        write_rows(written[-1], [field.name for field in fields(SunMonth)], map(asdict, months))
    if not horizon.why_relative:
        for name, text in _Exports(horizon, clamp).files().items():
            written.append(out / name)
            write_bytes(out / name, text.encode())
    return written


class _Exports:
    """Solar programs get the mean of each bin, which keeps the shading. A telescope gets its highest point."""

    def __init__(self, horizon: Horizon, clamp: bool) -> None:
        self._horizon, self._clamp = horizon, clamp

    def files(self) -> dict[str, str]:
        whole_deg = np.arange(360.0)
        mean_deg = self._bins(whole_deg).mean(axis=1)
        centres_deg = whole_deg + 0.5  # Stellarium can misdraw a vertex at exactly 0 or 180
        closed_deg = np.arange(361.0)
        return {
            "pvgis.txt": "".join(f"{height:z.2f}\n" for height in mean_deg),
            "pvlib.csv": "horizon_azimuth,horizon_elevation\n" + _points(whole_deg, mean_deg, ","),
            "pvsyst.csv": self._pvsyst(),
            "nina.hrz": self._header(COMPASS) + _points(closed_deg, self._bins(closed_deg).max(axis=1)),
            "stellarium/horizon.txt": self._header(COMPASS)
            + _points(centres_deg, self._bins(centres_deg).mean(axis=1)),
            "stellarium/landscape.ini": LANDSCAPE.format(day=iso_time(self._horizon.last_utc_s)[:10]),
        }

    def _pvsyst(self) -> str:
        """PVsyst's own azimuths: 0 faces the equator and west is positive, in either hemisphere."""
        own_deg = np.arange(-180.0, 181.0, PVSYST_STEP_DEG)
        if self._horizon.site and self._horizon.site[0] < 0:
            compass_deg, convention = -own_deg, "0 is true north, 90 is west. Import as counterclockwise, north at 0"
        else:
            compass_deg, convention = own_deg + 180, "0 is true south, 90 is west. Import as clockwise, north at 180"
        return self._header(convention) + _points(own_deg, self._bins(compass_deg, PVSYST_STEP_DEG).mean(axis=1), ";")

    def _bins(self, centres_deg: Array, width_deg: float = 1.0) -> Array:
        heights_deg = self._horizon.filled_deg.clip(0 if self._clamp else -90)
        within_deg = width_deg * ((np.arange(SAMPLES_IN_A_BIN) + 0.5) / SAMPLES_IN_A_BIN - 0.5)
        columns = np.floor((centres_deg[:, None] + within_deg) / 360 * len(heights_deg)).astype(int)
        return np.asarray(heights_deg[columns % len(heights_deg)])

    def _header(self, convention: str) -> str:
        horizon = self._horizon
        lines = [
            f"skyseam: the median of {horizon.captures} skylines up to {iso_time(horizon.last_utc_s, 'seconds')}",
            f"Azimuth and height in degrees. Azimuth {convention}",
            *(["Latitude {:.5f}, Longitude {:.5f}".format(*horizon.site)] if horizon.site else []),
            *(["Heights below 0 are given as 0"] if self._clamp else []),
            *horizon.notes(),
        ]
        return "".join(f"# {line}\n" for line in lines)


def _points(azimuth_deg: Iterable[float], height_deg: Iterable[float], separator: str = " ") -> str:
    return "".join(f"{az:zg}{separator}{height:z.2f}\n" for az, height in zip(azimuth_deg, height_deg, strict=True))
