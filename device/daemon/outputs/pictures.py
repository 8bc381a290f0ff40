"""Answering the live page and the link: the last panorama, and what a calibration needs to know of the rig."""

import asyncio
from dataclasses import replace

from skyseam.device.config.schema import SkyCamera
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.messages import PrepareCapture, View
from skyseam.device.panorama_picture import panorama_picture
from skyseam.device.requests import GetPanorama, GetRig, PanoramaPicture, Rig
from skyseam.device.state import CameraState


class Pictures:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._last: View | None = None
        context.bus.subscribe(View, self._keep)
        context.bus.answer(GetPanorama, self._panorama)
        context.bus.answer(GetRig, self._rig)

    def _keep(self, view: View) -> None:
        self._last = view

    async def _panorama(self, request: GetPanorama) -> PanoramaPicture | None:
        if not (view := self._last):
            return None
        return await asyncio.to_thread(panorama_picture, view.capture, view.panorama, request.draws_skyline)

    async def _rig(self, request: GetRig) -> Rig:
        context, sensors = self._context, {}
        await context.bus.ask(PrepareCapture())
        for name, state in context.bus.latest_by_subject(CameraState).items():
            if state.sensor and isinstance(settings := context.config.cameras[name], SkyCamera):
                sensors[name] = replace(state.sensor, bayer=None) if settings.mono else state.sensor
        exposures_s = {name: [milliseconds / 1e3 for milliseconds in context.mode.cameras[name]] for name in sensors}
        optics, path = context.config.optics, str(context.config.calibration_file.absolute())
        fisheye = None if optics.lens == "mirror" else (optics.lens, optics.fov_deg)
        return Rig(path, sensors, exposures_s, context.place.position(), fisheye)
