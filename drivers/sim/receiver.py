"""Imperfect GPS receivers that follow a journey and send NMEA."""

import asyncio
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from skyseam.base.arrays import Array, azimuth_deg, wrap_deg
from skyseam.base.errors import DeviceFault
from skyseam.base.units import DAY_S
from skyseam.drivers import nmea_out
from skyseam.drivers.sim.faults import Faults
from skyseam.drivers.sim.journeys import Journey, metres_per_degree, wander

BLOCK_EPOCHS = 128  # made at once, and seeded by their place in time, so that a restart changes nothing
BUFFERED_S = 5.0  # a reader that is later than this loses epochs
FREEZE_S = 4.0
SATELLITES_EVERY_S = 5
DATE_ERRORS_S = {"date_behind": -200 * DAY_S, "date_ahead": 200 * DAY_S}
FEW_SATELLITES = 4
STALL_S = 5.0


@dataclass(frozen=True)
class ReceiverModel:
    """Errors are one standard deviation on each axis."""

    name: str  # its part in a timetable of faults
    talker: str = "GN"
    interval_s: float = 0.2
    clock_offset_s: float = 0.0  # the time that it reports minus the true time
    latency_s: float = 0.06  # from an epoch to the arrival of its sentences
    drift_m: float = 1.0  # over minutes
    multipath_m: float = 0.0  # over seconds
    jitter_m: float = 0.15
    velocity_noise_mps: float = 0.05
    frozen_share: float = 0.0  # of the time, it repeats an old fix as valid
    first_fix_s: float = 0.0  # after the start of the journey
    satellites: int = 12
    hdop: float = 0.8
    baud: int = 9600
    other_baud: int = 38400  # during the fault of that name
    seed: int = 0


OUTSIDE = ReceiverModel("outside")
INSIDE = ReceiverModel(
    "inside",
    talker="GP",
    interval_s=1.0,
    clock_offset_s=4.0,
    latency_s=0.15,
    drift_m=2.5,
    multipath_m=2.0,
    jitter_m=0.8,
    velocity_noise_mps=0.25,
    frozen_share=0.03,
    satellites=6,
    hdop=1.9,
)


def nmea_log(journey: Journey, model: ReceiverModel, start_utc_s: float, duration_s: float) -> bytes:
    """All that a receiver sends over a span of true time."""
    first, end = (math.ceil(utc_s / model.interval_s - 1e-4) for utc_s in (start_utc_s, start_utc_s + duration_s))
    return b"".join(_burst(journey, model, epoch) for epoch in range(first, end))


class SimReceiver:
    """A `Link` to a simulated receiver. It sends the same bytes as `nmea_log`, each epoch when it is due."""

    def __init__(
        self, journey: Journey, model: ReceiverModel, true_utc_s: Callable[[], float], faults: Faults | None = None
    ) -> None:
        self.journey, self.model = journey, model
        self._true_utc_s, self._faults = true_utc_s, faults or Faults()
        self._baud: int | None = None
        self._epoch = 0
        self._has_stalled = False

    async def open(self, baud: int) -> None:
        self._fault()
        self._baud = baud
        self._epoch = self._epoch_after(self._true_utc_s())

    async def read(self) -> bytes:
        model = self.model
        while self._baud is not None:
            self._fault()
            now_s = self._true_utc_s()
            self._epoch = max(self._epoch, self._epoch_after(now_s - BUFFERED_S))
            await asyncio.sleep(self._epoch * model.interval_s + model.latency_s - now_s)
            epoch, self._epoch = self._epoch, self._epoch + 1
            if (fault := self._fault()) == "silent":
                continue
            if fault == "stall" and not self._has_stalled:  # what was sent meanwhile then arrives all at once
                self._has_stalled = True
                await asyncio.sleep(STALL_S)
            self._has_stalled = fault == "stall"
            burst = _burst(self.journey, model, epoch, fault)
            if fault == "garbage" or self._baud != (model.other_baud if fault == "other_baud" else model.baud):
                return np.random.default_rng(self._epoch).bytes(len(burst))
            return burst
        raise DeviceFault(f"The simulated {model.name} receiver is not open")

    def write(self, data: bytes) -> int:
        return len(data)

    def close(self) -> None:
        self._baud = None

    def _epoch_after(self, utc_s: float) -> int:
        return math.ceil((utc_s - self.model.latency_s) / self.model.interval_s)

    def _fault(self) -> str | None:
        fault = self._faults.active(self.model.name, self._true_utc_s())
        if fault == "unplugged":
            self.close()
            raise DeviceFault(f"The simulated {self.model.name} receiver is unplugged", "Plug it in again.")
        return fault


def _burst(journey: Journey, model: ReceiverModel, epoch: int, fault: str | None = None) -> bytes:
    block, index = divmod(epoch, BLOCK_EPOCHS)
    latitude, longitude, altitude_m, speed_mps, course_deg = _measurements(journey, model, block)[index]
    true_s = epoch * model.interval_s
    said_s, talker = true_s + model.clock_offset_s + DATE_ERRORS_S.get(fault or "", 0), model.talker
    if fault == "jump":  # to where it is night while the unit has noon
        longitude = wrap_deg(longitude + 180)
    elif fault == "few_satellites":
        model = replace(model, satellites=FEW_SATELLITES)
    if model.first_fix_s and true_s < journey.start_utc_s + model.first_fix_s:
        return nmea_out.rmc(said_s, talker=talker) + nmea_out.gga(said_s, talker=talker)
    burst = nmea_out.rmc(said_s, latitude, longitude, speed_mps, course_deg, talker)
    burst += nmea_out.gga(said_s, latitude, longitude, altitude_m, model.satellites, model.hdop, talker)
    if epoch % math.ceil(SATELLITES_EVERY_S / model.interval_s) == 0:
        burst += _sky_view(model)
    return burst


@lru_cache(maxsize=8)
def _measurements(journey: Journey, model: ReceiverModel, block: int) -> list[list[float]]:
    """Latitude, longitude, altitude, speed and course at each epoch of a block."""
    key = [model.seed, *model.name.encode()]
    steady, fresh = np.random.default_rng(key), np.random.default_rng([*key, block])
    times_s = (block * BLOCK_EPOCHS + np.arange(BLOCK_EPOCHS)) * model.interval_s
    pose = journey.pose(times_s)

    def error_m() -> Array:
        slow_m = model.drift_m * wander(steady, times_s, 400) + model.multipath_m * wander(steady, times_s, 25)
        return slow_m + fresh.normal(0, model.jitter_m, BLOCK_EPOCHS)

    east_scale, north_scale = metres_per_degree(pose.latitude_deg)
    course = np.radians(pose.course_deg)
    velocity = pose.speed_mps * np.array([np.sin(course), np.cos(course)])
    velocity += fresh.normal(0, model.velocity_noise_mps, velocity.shape)
    fixes = np.column_stack(
        [
            pose.latitude_deg + error_m() / north_scale,
            wrap_deg(pose.longitude_deg + error_m() / east_scale),
            pose.altitude_m + 1.7 * error_m(),
            np.hypot(*velocity),
            azimuth_deg(*velocity),  # so it spins while standing still, as real ones do
        ]
    )
    held = math.ceil(FREEZE_S / model.interval_s)
    for start in np.flatnonzero(fresh.random(BLOCK_EPOCHS) < model.frozen_share / held):
        fixes[start : start + held + 1] = fixes[start]
    return list(fixes.tolist())


@lru_cache(maxsize=8)
def _sky_view(model: ReceiverModel) -> bytes:
    return b"".join(_satellite_sentences(model))


def _satellite_sentences(model: ReceiverModel) -> Iterator[bytes]:
    numbers = [f"{2 * index + 1:02}" for index in range(model.satellites)]
    dops = (nmea_out.number_field(model.hdop * factor, 1) for factor in (1.8, 1.0, 1.5))
    yield nmea_out.sentence(f"{model.talker}GSA", "A", "3", *(numbers + [""] * 12)[:12], *dops)
    signal_db = round(50 - 10 * model.hdop)
    views = [f"{n},{15 + i * 23 % 70},{i * 137 % 360:03},{signal_db - i % 5:02}" for i, n in enumerate(numbers)]
    pages = math.ceil(len(views) / 4)
    for page in range(pages):
        yield nmea_out.sentence("GPGSV", str(pages), str(page + 1), f"{len(views):02}", *views[4 * page : 4 * page + 4])
