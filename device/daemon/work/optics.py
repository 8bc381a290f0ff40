"""Which calibration is in use: the user's, if it fits the cameras, completed by what the unit finds for itself."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from skyseam.base.errors import InputError, describe
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.inputs.camera_workers import Shot
from skyseam.device.state import CalibrationState
from skyseam.drivers.protocols import SensorInfo
from skyseam.services.optics import Calibration, Panorama, Unwrapper, self_calibrate
from skyseam.services.recording import DataFolder
from skyseam.services.store import DISK_ERRORS, NewFile, calibration_kind, calibration_path, waiting_catalogues

RETRY_S = 60.0  # between tries at self-calibration, which takes a Pi some seconds


class Optics:
    def __init__(self, context: Context) -> None:
        self.calibration = self._given = self._blank = Calibration(lens=context.config.optics.fisheye)
        self._context, self._file = context, context.config.calibration_file
        self._sensors: dict[str, SensorInfo] = {}
        self._loaded_for: object = None
        self._has_looked_back = False
        self._unwrapper: Unwrapper | None = None
        self._retry_at_s = -float("inf")

    async def refresh(self, sensors: Mapping[str, SensorInfo]) -> None:
        """Take up a new file or another camera. While the disk is away, what is in use stays."""
        self._sensors |= sensors
        with suppress(*DISK_ERRORS):
            situation = await asyncio.to_thread(self._file_version), dict(self._sensors)
            if situation != self._loaded_for:
                if situation[0] is None and self._given.id != self._blank.id:
                    await self._context.devices.disk.perform(self._file_version)  # raises if it has gone with its disk
                given = await self._load_given(exists=situation[0] is not None)
                if given.id != self._given.id or not self._fits(self.calibration):
                    self.calibration = self._given = given
                self._has_looked_back &= self.calibration is not self._given
                self._loaded_for = situation
            if not self._has_looked_back:
                await self._look_back()
        self._publish_state()

    async def panorama(self, uv: Shot, green: Shot | None) -> Panorama | None:
        """None until the mirror or the lens's circle has been found."""
        await self._complete(uv, green)
        self._publish_state()
        if self.calibration.mirror is None:
            return None
        if self._unwrapper is None or self._unwrapper.calibration.id != self.calibration.id:
            self._unwrapper = await asyncio.to_thread(Unwrapper, self.calibration)
            data = await asyncio.to_thread(self.calibration.to_bytes)
            kind = calibration_kind(self._given.id, is_stopgap=not self._has_looked_back)
            self._context.bus.publish(NewFile(calibration_path(self.calibration.id), kind, data))
        return await asyncio.to_thread(self._unwrapper, uv.hdr, green.hdr if green else None)

    def _publish_state(self) -> None:
        used = self.calibration
        self._context.bus.publish(CalibrationState(used.id if used.mirror else None, used.north_known))

    def _file_version(self) -> int | None:
        return self._file.stat().st_mtime_ns if self._file.exists() else None

    async def _load_given(self, exists: bool) -> Calibration:
        try:
            given = self._blank
            if self._context.config.optics.calibration or exists:
                given = (await asyncio.to_thread(Calibration.load, self._file)).for_lens(self._blank.lens)
            for band, sensor in self._sensors.items():
                given.check(band, sensor)
        except (InputError, OSError) as error:
            remedy = "It is not used: recording goes on, with relative azimuths"
            self._context.events.hold("calibration", describe(error), remedy)
            return self._blank
        self._context.events.clear("calibration")
        return given

    async def _look_back(self) -> None:
        """Take up what an earlier run found, so that azimuths stay the same, once the folder can be read."""
        events, disk = self._context.events, self._context.devices.disk
        was_readable = "disk" not in events.open
        if await disk.perform(partial(waiting_catalogues, self._context.config.storage.data)):
            return  # until its repair is done, the catalogue knows nothing of earlier runs
        if earlier := await disk.perform(self._found_earlier):
            self.calibration = earlier
            events.clear("optics")
        self._has_looked_back = bool(earlier) or was_readable

    def _found_earlier(self) -> Calibration | None:
        with suppress(InputError), DataFolder(self._context.config.storage.data) as folder:
            for found in folder.found_calibration_ids(self._given.id):
                with suppress(InputError):
                    if self._fits(earlier := folder.calibration(found)):
                        return earlier
        return None

    def _fits(self, calibration: Calibration) -> bool:
        with suppress(InputError):
            for band, sensor in self._sensors.items():
                calibration.check(band, sensor)
            return True
        return False

    async def _complete(self, uv: Shot, green: Shot | None) -> None:
        events, now_s = self._context.events, self._context.time.monotonic_s()
        if now_s < self._retry_at_s:
            return
        find = partial(self_calibrate, uv.hdr, uv_id=uv.sensor.camera_id)
        try:
            if self.calibration.mirror is None:
                self.calibration = await asyncio.to_thread(find, known=self.calibration)
            if green and self.calibration.registration is None:
                green_id = green.sensor.camera_id
                self.calibration = await asyncio.to_thread(find, green.hdr, known=self.calibration, green_id=green_id)
        except InputError as error:
            self._retry_at_s = now_s + RETRY_S
            events.hold("optics", str(error), "Images are kept, and it tries again. Check the lens caps and the aim")
        else:
            events.clear("optics")
