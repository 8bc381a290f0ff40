"""What `align` and `survey` need to know of the aircraft: its cameras, its kind and the wind."""

import functools
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from skyseam.base.errors import InputError
from skyseam.device.commands.common import EXISTING_FILE, Summary
from skyseam.device.commands.options import period_between
from skyseam.services.bearing import (
    VEHICLES,
    Alignment,
    Vehicle,
    Wind,
    align_between,
    given_vehicle,
    given_wind,
    read_tracks,
)
from skyseam.services.files import TimeHints, is_data_folder
from skyseam.services.glare import Mount
from skyseam.services.store import Period
from skyseam.services.tracks import Track

_NUMBER = r"[+-]?\d+\.?\d*"
_MOUNT = re.compile(rf"([A-Za-z][\w-]*)=({_NUMBER})(?:,({_NUMBER})(?:,({_NUMBER}),({_NUMBER}))?)?", re.ASCII)
_MOUNT_ANGLES = ("azimuth_deg", "depression_deg", "hfov_deg", "vfov_deg")

clock_offset_option = click.option(
    "--clock-offset-s",
    type=click.FloatRange(-4e9, 4e9),
    help="The camera's clock minus the log's; else found from geotags.",
)


def _flying_speed(text: str) -> float:
    if not float(text) >= 1:
        raise ValueError("it must be at least 1")
    return float(text)


def _mount(text: str) -> Mount:
    if not (parts := _MOUNT.fullmatch(text)):
        raise ValueError("write NAME=DEG, clockwise from the nose, as in right=90; or right=90,DEPRESSION[,HFOV,VFOV]")
    mount = Mount(parts[1], *(float(each or "nan") for each in parts.groups()[1:]))
    if abs(mount.depression_deg) > 90 or any(each <= 0 or each >= 180 for each in (mount.hfov_deg, mount.vfov_deg)):
        raise ValueError("a depression is -90 to 90, and a field of view is between 0 and 180")
    return mount


@dataclass(frozen=True)
class Aircraft:
    mounts: dict[str, Mount]  # NaN for what was not said
    wind: Wind | None
    vehicle: Vehicle
    era5: tuple[Path, ...]
    period: Period
    method: str

    def align(self, outside: Path, inside: Path | None, hints: TimeHints) -> tuple[Alignment, list[str]]:
        """With the readers' notes."""
        return self.align_tracks(*read_tracks(outside, inside, hints))

    def align_tracks(self, outside: Track, inside: Track | None, notes: list[str]) -> tuple[Alignment, list[str]]:
        wind = self.wind or (self._era5_wind(inside if inside and not outside else outside) if self.era5 else None)
        return align_between(self.period, outside, inside, self.method, wind, self.vehicle), notes

    def _era5_wind(self, track: Track) -> Wind:
        """The mean along the track, as a start that turns refine."""
        from skyseam.services.glare.era5 import sample_era5
        from skyseam.services.glare.foresee import SURFACE_WIND_SHARE

        track = track[(track.utc_s >= self.period.start_utc_s) & (track.utc_s <= self.period.end_utc_s)]
        track = track[:: 1 + len(track) // 100]
        sampled = sample_era5(self.era5, track.utc_s, track.lat, track.lon)
        vectors = sampled.values.get("v10", math.nan) + 1j * sampled.values.get("u10", np.array([math.nan]))
        if np.isnan(vectors).all():
            raise InputError("; ".join(sampled.notes) or f"{self.era5[0]}: it has no 10 m wind (u10 and v10)")
        mean = np.nanmean(vectors) / SURFACE_WIND_SHARE
        return Wind(float(abs(mean)), float(np.angle(-mean, deg=True) % 360), is_forecast=True)


_OPTIONS = (
    click.option(
        "--mount",
        "mounts",
        type=_mount,
        multiple=True,
        metavar="NAME=DEG",
        help="A camera, clockwise from the nose. Its depression and field of view may follow: right=90,30,60,40.",
    ),
    click.option("--config", type=EXISTING_FILE, help="Take the mounts, the vehicle and the wind from this config."),
    click.option("--vehicle", type=click.Choice(VEHICLES), help="What carries the receivers; else the data tell."),
    click.option(
        "--flying-speed-mps",
        type=_flying_speed,
        metavar="FLOAT",
        help="Below it, an aircraft is on the ground; else judged from its cruise.",
    ),
    click.option("--wind", type=Wind.parse, metavar="FROM_DEG/MPS", help="A known wind, in place of the learnt one."),
    click.option("--forecast-wind", type=Wind.parse, metavar="FROM_DEG/MPS", help="A wind that turns may correct."),
    click.option("--era5", type=EXISTING_FILE, multiple=True, help="Take that forecast from an ERA5 download."),
    click.option(
        "--method", type=click.Choice(["smoother", "paper"]), default="smoother", help="Ours, or the published."
    ),
    click.option("--start", metavar="TIME", help="Leave out what is earlier, on the outside clock."),
    click.option("--end", metavar="TIME", help="Leave out what is later."),
)


def aircraft_options(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Passes `aircraft`. The command has the argument `outside`, and `time_options` above this.

    Flags come first, then the config that is named, or else the one that a data folder was recorded with.
    """

    @functools.wraps(function)
    def gather(
        mounts: tuple[Mount, ...],
        config: Path | None,
        vehicle: str | None,
        flying_speed_mps: float | None,
        wind: Wind | None,
        forecast_wind: Wind | None,
        era5: tuple[Path, ...],
        method: str,
        start: str | None,
        end: str | None,
        **arguments: Any,
    ) -> Summary:
        if sum(map(bool, (wind, forecast_wind, era5))) > 1:
            raise click.UsageError("give only one of --wind, --forecast-wind and --era5")
        settings = _settings(arguments["outside"], config)
        wind = replace(forecast_wind, is_forecast=True) if forecast_wind else wind
        aircraft = Aircraft(
            {mount.name: mount for mount in mounts or map(_configured_mount, settings.get("mounts", ()))},
            wind or (None if era5 else given_wind(settings.get("flight", {}))),
            given_vehicle(settings, vehicle, flying_speed_mps),
            era5,
            period_between(start, end, arguments["hints"]),
            method,
        )
        return function(aircraft=aircraft, **arguments)

    return functools.reduce(lambda decorated, option: option(decorated), reversed(_OPTIONS), gather)


def _configured_mount(keys: Mapping[str, Any]) -> Mount:
    return Mount(keys["name"], *(keys.get(name, math.nan) for name in _MOUNT_ANGLES))


def _settings(outside: Path, config: Path | None) -> dict[str, Any]:
    if config:
        from skyseam.device.config.load import load_config

        loaded = load_config(config)
        return loaded.model_dump() | {"mounts": [mount.model_dump(exclude_unset=True) for mount in loaded.mounts]}
    if is_data_folder(outside):
        from skyseam.services.store import StoredFolder

        with StoredFolder(outside) as folder:
            return folder.config()
    return {}


def photo_mount(mounts: Mapping[str, Mount], camera: str | None, folder: Path, has_gimbal: bool) -> Mount | None:
    """The one that is named, by `camera` or by the folder, or else the only one. Gimbal angles need none."""
    if camera in mounts or (camera is None and folder.resolve().name in mounts):
        return mounts[camera or folder.resolve().name]
    if camera is None and len(mounts) == 1:
        return next(iter(mounts.values()))
    if camera is None and has_gimbal:
        return None
    if not mounts:
        raise click.UsageError(f"{folder} needs its camera's angle from the nose, as in --mount right=90")
    raise click.UsageError(f"say with --camera which mount took {folder}: {', '.join(mounts)}")
