"""The glare ahead of each mount, for every bearing whose heading is known."""

import math
from functools import partial
from typing import Any

from skyseam.base.messages import Bearing, Glare
from skyseam.device.daemon.context import Context
from skyseam.services.glare.foresee import GRADES, MAX_HEADING_SIGMA_DEG, Mount, foresee, glare_ahead

WAITING_BEARINGS = 60


class GlareForecast:
    def __init__(self, context: Context) -> None:
        self._context, self._mounts = context, [Mount(**mount.model_dump()) for mount in context.config.mounts]
        if not self._mounts:
            return
        self._predictor: Any = foresee
        if model := context.config.flight.glare_model:
            from skyseam.services.glare import load_predictor

            self._predictor = context.load("flight.glare_model", partial(load_predictor, model)) or foresee
        self._bearings = context.bus.inbox(Bearing, WAITING_BEARINGS)
        context.supervisor.start("glare", self._run)

    async def _run(self) -> None:
        while True:
            for row in await self._bearings.take():
                for glare in self._foresee(row):
                    self._context.bus.publish(glare)
            self._context.events.clear("glare")

    def _foresee(self, row: Bearing) -> list[Glare]:
        if row.heading_deg is None or (row.heading_sigma_deg or 0) > MAX_HEADING_SIGMA_DEG:
            return []
        bank_deg, wind_mps, wind_from_deg = (
            math.nan if value is None else value for value in (row.bank_deg, row.wind_mps, row.wind_from_deg)
        )
        aircraft = row.utc_s, row.lat, row.lon, row.heading_deg
        air = wind_mps, wind_from_deg, self._context.config.flight.cloud_cover
        glare = glare_ahead(*aircraft, self._mounts, bank_deg, *air, predictor=self._predictor)
        return [
            Glare(mount.name, level, grade, monotonic_s=row.monotonic_s, utc_s=row.utc_s, time_source=row.time_source)
            for mount, level, grade in zip(self._mounts, glare.level.tolist(), glare.grade.tolist(), strict=True)
            if grade in GRADES
        ]
