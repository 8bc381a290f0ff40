"""One capture: both brackets together, the skyline, and storing whatever of that came out."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import structs

from skyseam.base.devices import BANDS
from skyseam.base.errors import DeviceFault, describe
from skyseam.base.messages import Bearing, Capture
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.inputs.camera_workers import Shot
from skyseam.device.daemon.memory import trim_heap
from skyseam.device.daemon.messages import OpenCamera, PrepareCapture, RetestCameras, Shoot, StoreImages, View
from skyseam.device.daemon.work.optics import Optics
from skyseam.device.requests import CheckCamera, TakeCapture
from skyseam.device.state import CameraState
from skyseam.services.optics import Panorama
from skyseam.services.recording import skyline_cells
from skyseam.services.skyline import Skyline, find_skyline, make_method
from skyseam.services.store import (
    ORIGINAL,
    NewCapture,
    NewFile,
    StoredFile,
    capture_stem,
    described,
    encode_log_image,
    encode_mask,
    encode_png,
)

SKYLINE_S = 90.0
TOGETHER_S = 3.0  # brackets are further apart than this only if a camera had to be restarted
DAYLIGHT_DEG = 5.0  # with the sun higher than this, darkness means a covered lens


class Capturer:
    def __init__(self, context: Context) -> None:
        settings = context.config.skyline
        options = (settings.segments, settings.sigmas) if settings.method == "segmented" else ()
        self._context, self._optics = context, Optics(context)
        self._bands = [band for band in BANDS if band in context.devices.cameras]
        self._method = context.load("skyline.method", partial(make_method, settings.method, *options)) or make_method()
        self._lock = asyncio.Lock()
        self._number = 0
        context.bus.answer(PrepareCapture, lambda request: self._prepare(self._bands))
        context.bus.answer(RetestCameras, self._retest)
        context.bus.answer(TakeCapture, self._capture)

    async def _prepare(self, bands: Sequence[str]) -> None:
        await asyncio.gather(*(self._context.bus.ask(OpenCamera(band)) for band in bands))
        states = self._context.bus.latest_by_subject(CameraState)
        await self._optics.refresh({band: sensor for band in self._bands if (sensor := states[band].sensor)})

    async def _retest(self, request: RetestCameras) -> None:
        for band in self._bands:
            if band in self._context.events.open:
                with suppress(DeviceFault):
                    await self._context.bus.ask(CheckCamera(band))

    async def _capture(self, request: TakeCapture) -> Capture:
        context, config, is_paced = self._context, self._context.config, request.cause == "route"
        async with self._lock:
            began_s, number = context.time.monotonic_s(), self._number + 1
            keep_images = not is_paced or self._number % config.route.images_every == 0
            keep_raw = keep_images and config.storage.raw_every > 0 and self._number % config.storage.raw_every == 0
            notes: list[str] = []
            shots = await self._shoot(keep_raw, notes, waits_for_failed=not is_paced)
            if is_paced:  # it has no slot to be stamped with, and the vehicle has moved on meanwhile
                began_s = max(began_s, shots.get("uv", next(iter(shots.values()))).started_s)
            lat, lon = context.place.position() or (None, None)
            bearing, self._number = context.fresh(context.bus.latest(Bearing)), number
            stem = capture_stem(context.run, number, context.time.stamp(began_s).utc_s)
            images = await asyncio.to_thread(list, _image_files(stem, shots)) if keep_images else []
            cameras = json.dumps({band: _camera_facts(shot, began_s) for band, shot in shots.items()})
            panorama, skyline = await self._find_skyline(shots, notes)
            if images and skyline:
                images.append(NewFile(f"{stem}-mask.png", f"mask-{ORIGINAL}", encode_mask(skyline.mask)))
            cells = skyline_cells(skyline, self._method.label, self._optics.calibration) if skyline else None
            made = Capture(
                number, request.cause, context.devices.simulated_cameras, lat, lon, "; ".join(notes), cameras, cells
            )
            stamped = structs.replace(made, **vars(context.time.stamp(began_s)))
            images = [described(image, context.run, stamped) for image in images]
            files = await self._store(images, notes) if images else []
            capture = context.publish(structs.replace(made, note="; ".join(notes)), began_s)
            context.bus.publish(NewCapture(capture, files))
            if panorama and skyline:
                context.bus.publish(View(capture, panorama, skyline, bearing.heading_deg if bearing else None))
            trim_heap()
            return capture

    async def _shoot(self, keep_raw: bool, notes: list[str], waits_for_failed: bool) -> dict[str, Shot]:
        async def shoot(band: str) -> None:
            try:
                shots[band] = await self._context.bus.ask(Shoot(band, self._optics.calibration.sensor(band), keep_raw))
            except DeviceFault as fault:
                notes.append(f"{band}: {fault.cause}")

        shots: dict[str, Shot] = {}
        failed = {} if waits_for_failed else self._context.events.open
        notes += [f"{band}: {failed[band].message}" for band in self._bands if band in failed]
        if bands := [band for band in self._bands if band not in failed]:
            await self._prepare(bands)
            await asyncio.gather(*map(shoot, bands))
        if not shots:
            raise DeviceFault("; ".join(sorted(notes)) or "no camera is in use")
        apart_s = abs(shots["uv"].started_s - shots["green"].started_s) if len(shots) == 2 else 0.0
        if apart_s > TOGETHER_S and self._context.mode.moves:
            del shots["green"]
            notes.append(f"green: dropped, as it saw another place, {apart_s:.0f} s apart from uv")
        return shots

    async def _find_skyline(self, shots: dict[str, Shot], notes: list[str]) -> tuple[Panorama | None, Skyline | None]:
        """Empties `shots` as soon as it can, since the search needs their memory."""
        if "uv" not in shots:
            return None, None
        try:
            self._context.supervisor.expect("skyline", SKYLINE_S)
            if (panorama := await self._optics.panorama(shots.pop("uv"), shots.pop("green", None))) is None:
                notes.append("no skyline: the mirror has not been found yet")
                return None, None
            sun_is_up = (self._context.place.sun_elevation_deg() or 0.0) > DAYLIGHT_DEG
            skyline = await asyncio.to_thread(find_skyline, panorama, self._method, sun_is_up)
        except Exception as error:  # the images are still worth keeping
            self._context.events.failure("skyline", error)
            notes.append(f"no skyline: {describe(error)}")
            return None, None
        finally:
            self._context.supervisor.rest("skyline")
        self._context.events.clear("skyline")
        return panorama, skyline

    async def _store(self, images: list[NewFile], notes: list[str]) -> list[StoredFile]:
        try:
            return await self._context.bus.ask(StoreImages(images))
        except DeviceFault as fault:
            notes.append(f"no images: {fault.cause}")
            return []


def _camera_facts(shot: Shot, began_s: float) -> dict[str, Any]:
    sensor, delay_s = shot.sensor, round(shot.started_s - began_s, 3)
    return {"id": sensor.camera_id, "model": sensor.model, "exposures_s": shot.exposures_s, "delay_s": delay_s}


def _image_files(stem: str, shots: dict[str, Shot]) -> Iterator[NewFile]:
    for band, shot in sorted(shots.items()):
        details = {"knee_log": shot.knee_log, "noise_floor": shot.hdr.noise_floor}
        yield NewFile(
            f"{stem}-{band}.png", band, encode_log_image(shot.hdr.log, shot.hdr.clipped, shot.knee_log), details
        )
        # A folder that `skyseam fuse` reads.
        listing = "file,seconds,gain,black_level,white_level\n"
        for index, frame in enumerate(sorted(shot.raw, key=lambda each: each.exposure_s)):
            listing += f"{index:02}.png,{frame.exposure_s},{frame.gain},{frame.black_level},{shot.sensor.white_level}\n"
            yield NewFile(f"{stem}-raw-{band}/{index:02}.png", "raw", encode_png(frame.pixels))
        if shot.raw:
            from skyseam.services.hdr import LISTING  # its readers take 3 MB

            yield NewFile(f"{stem}-raw-{band}/{LISTING}", "raw", listing.encode())
