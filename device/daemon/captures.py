"""One capture: both brackets together, the skyline, and storing whatever of that came out."""

import asyncio
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from skyseam.base.errors import DeviceFault, describe
from skyseam.device.daemon.camera_workers import Shot
from skyseam.device.daemon.cameras import CameraService, bracket_timeout_s
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.memory import trim_heap
from skyseam.device.daemon.navigation import Navigation
from skyseam.device.daemon.optics import Optics
from skyseam.device.daemon.recorder import ImageFile
from skyseam.services.files.images import encode_image
from skyseam.services.hdr.folder import LISTING
from skyseam.services.optics.panorama import Panorama
from skyseam.services.skyline.find import Skyline, find_skyline
from skyseam.services.skyline.method import make_method
from skyseam.services.store.catalogue import ORIGINAL
from skyseam.services.store.codec import PNG_OPTIONS, encode_log_image, encode_mask, skyline_cells
from skyseam.services.store.records import NewCapture
from skyseam.services.store.stored import StoredFile
from skyseam.services.store.writer import capture_stem

SKYLINE_S = 90.0
TOGETHER_S = 3.0  # brackets are further apart than this only if a camera had to be restarted
DAYLIGHT_DEG = 5.0  # with the sun higher than this, darkness means a covered lens


@dataclass(frozen=True)
class Captured:
    name: str  # unique in the data folder
    monotonic_s: float
    position: tuple[float, float] | None
    heading_deg: float | None
    panorama: Panorama | None
    skyline: Skyline | None
    note: str


class Capturer:
    def __init__(self, context: Context, cameras: Mapping[str, CameraService], navigation: Navigation) -> None:
        settings = context.config.skyline
        options = (settings.segments, settings.sigmas) if settings.method == "segmented" else ()
        self.optics = Optics(context)
        self.last_skyline: dict[str, Any] | None = None
        self._context, self._cameras, self._navigation = context, cameras, navigation
        self._method = context.load("skyline.method", partial(make_method, settings.method, *options)) or make_method()
        self._turn = asyncio.Lock()
        self._number = 0

    def exposures_s(self, band: str) -> list[float]:
        config = self._context.config
        ladder = config.route if config.mode == "route" else getattr(config.cameras, band)
        return [milliseconds / 1e3 for milliseconds in ladder.exposures_ms]

    async def prepare(self, cameras: Mapping[str, CameraService] | None = None) -> None:
        """Open the cameras, so that a missing one or a wrong calibration shows before the first slot."""
        await asyncio.gather(*(camera.ready() for camera in (cameras or self._cameras).values()))
        await self.optics.refresh({band: each.sensor for band, each in self._cameras.items() if each.sensor})

    async def retest(self) -> None:
        """Try the failed cameras without a capture, so that one that failed at dusk is not left down all night."""
        for band, camera in self._cameras.items():
            if band in self._context.events.open:
                with suppress(DeviceFault):
                    await camera.test(self.exposures_s(band))

    async def capture(self, cause: str) -> Captured:
        """Raises `DeviceFault` if neither camera gave anything."""
        async with self._turn:
            config, began_s, number = self._context.config, self._context.time.monotonic_s(), self._number + 1
            keep_images = cause != "route" or self._number % config.route.images_every == 0
            keep_raw = keep_images and config.storage.raw_every > 0 and self._number % config.storage.raw_every == 0
            notes: list[str] = []
            shots = await self._shoot(keep_raw, notes, waits_for_failed=cause != "route")
            if cause == "route":  # it has no slot to be stamped with, and the vehicle has moved on meanwhile
                began_s = max(began_s, shots.get("uv", next(iter(shots.values()))).started_s)
            position, bearing = self._navigation.position, self._navigation.bearing
            self._number = number
            stem = capture_stem(self._context.recorder.run, number, self._context.time.stamp(began_s).utc_s)
            images = await asyncio.to_thread(list, _image_files(stem, shots)) if keep_images else []
            cameras = {band: _camera_facts(shot, began_s) for band, shot in shots.items()}
            panorama, skyline = await self._find_skyline(shots, notes)
            if images and skyline:
                images.append(ImageFile(f"{stem}-mask.png", f"mask-{ORIGINAL}", encode_mask(skyline.mask)))
            files = await self._store(images, notes) if images else []
            values = {"number": number, "cause": cause, "cameras": json.dumps(cameras), "note": "; ".join(notes)}
            self._record(began_s, position, values, files, skyline)
            trim_heap()
            name, heading_deg = f"{self._context.recorder.run.token}-{number}", bearing.heading_deg if bearing else None
            return Captured(name, began_s, position, heading_deg, panorama, skyline, "; ".join(notes))

    async def _shoot(self, keep_raw: bool, notes: list[str], waits_for_failed: bool) -> dict[str, Shot]:
        async def shoot(band: str, camera: CameraService) -> None:
            camera.set("use", self.optics.calibration.sensor(band))
            exposures_s = self.exposures_s(band)
            try:
                shots[band] = await camera.call(
                    "shoot", exposures_s, keep_raw, timeout_s=bracket_timeout_s(exposures_s)
                )
            except DeviceFault as fault:
                notes.append(f"{band}: {fault.cause}")

        shots: dict[str, Shot] = {}
        failed = {} if waits_for_failed else self._context.events.open
        notes += [f"{band}: {failed[band].message}" for band in self._cameras if band in failed]
        if cameras := {band: camera for band, camera in self._cameras.items() if band not in failed}:
            await self.prepare(cameras)
            await asyncio.gather(*(shoot(band, camera) for band, camera in cameras.items()))
        if not shots:
            raise DeviceFault("; ".join(sorted(notes)) or "no camera is in use")
        apart_s = abs(shots["uv"].started_s - shots["green"].started_s) if len(shots) == 2 else 0.0
        if apart_s > TOGETHER_S and self._context.config.mode != "station":
            del shots["green"]
            notes.append(f"green: dropped, as it saw another place, {apart_s:.0f} s apart from uv")
        return shots

    async def _find_skyline(self, shots: dict[str, Shot], notes: list[str]) -> tuple[Panorama | None, Skyline | None]:
        """Empties `shots` as soon as it can, since the search needs their memory."""
        if "uv" not in shots:
            return None, None
        try:
            self._context.supervisor.expect("skyline", SKYLINE_S)
            if (panorama := await self.optics.panorama(shots.pop("uv"), shots.pop("green", None))) is None:
                notes.append("no skyline: the mirror has not been found yet")
                return None, None
            sun_is_up = (self._navigation.sun_elevation_deg() or 0.0) > DAYLIGHT_DEG
            skyline = await asyncio.to_thread(find_skyline, panorama, self._method, sun_is_up)
        except Exception as error:  # the images are still worth keeping
            self._context.events.failure("skyline", error)
            notes.append(f"no skyline: {describe(error)}")
            return None, None
        finally:
            self._context.supervisor.rest("skyline")
        self._context.events.clear("skyline")
        return panorama, skyline

    async def _store(self, images: list[ImageFile], notes: list[str]) -> list[StoredFile]:
        try:
            return await self._context.recorder.store_images(images)
        except DeviceFault as fault:
            notes.append(f"no images: {fault.cause}")
            return []

    def _record(
        self,
        began_s: float,
        position: tuple[float, float] | None,
        values: dict[str, Any],
        files: list[StoredFile],
        skyline: Skyline | None,
    ) -> None:
        recorder, stamp = self._context.recorder, self._context.time.stamp(began_s)
        lat, lon = position or (None, None)
        values = {**values, "lat": lat, "lon": lon, "simulated": recorder.simulated_cameras}
        cells = skyline_cells(skyline, self._method.label, self.optics.calibration) if skyline else None
        recorder.add(NewCapture(stamp, values, files, cells))
        if cells:
            self.last_skyline = {**cells, "utc_s": stamp.utc_s}


def _camera_facts(shot: Shot, began_s: float) -> dict[str, Any]:
    sensor, delay_s = shot.sensor, round(shot.started_s - began_s, 3)
    return {"id": sensor.camera_id, "model": sensor.model, "exposures_s": shot.exposures_s, "delay_s": delay_s}


def _image_files(stem: str, shots: dict[str, Shot]) -> Iterator[ImageFile]:
    for band, shot in sorted(shots.items()):
        details = {"knee_log": shot.knee_log, "noise_floor": shot.hdr.noise_floor}
        yield ImageFile(
            f"{stem}-{band}.png", band, encode_log_image(shot.hdr.log, shot.hdr.clipped, shot.knee_log), details
        )
        # A folder that `skyseam fuse` reads.
        listing = "file,seconds,gain,black_level,white_level\n"
        for index, frame in enumerate(sorted(shot.raw, key=lambda each: each.exposure_s)):
            listing += f"{index:02}.png,{frame.exposure_s},{frame.gain},{frame.black_level},{shot.sensor.white_level}\n"
            yield ImageFile(f"{stem}-raw-{band}/{index:02}.png", "raw", encode_image(frame.pixels, ".png", PNG_OPTIONS))
        if shot.raw:
            yield ImageFile(f"{stem}-raw-{band}/{LISTING}", "raw", listing.encode())
