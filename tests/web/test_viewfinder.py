"""What the daemon gives the page: live frames, raw frames and the last panorama."""

import asyncio
from dataclasses import replace

import cv2
import numpy as np
import pytest
from recordings import play, rows

from skyseam.base.errors import InputError
from skyseam.device.requests import GetLiveFrame, GetPanorama, GetRawFrames, GetRig, TakeCapture

START, SIZE = "2026-06-21T09:59:50Z", "sim.size=[320, 240]"


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).astype(int)


def test_the_exposure_settles_and_the_scores_follow_the_lens(tmp_path):
    async def look(daemon, simulation):
        for _ in range(5):
            sharp = await daemon.bus.ask(GetLiveFrame("uv"))
        burnt = await daemon.bus.ask(GetLiveFrame("uv", exposure_s=0.128))
        camera = daemon.devices.cameras["uv"]
        camera.lens = replace(camera.lens, defocus_px=3)
        return sharp, burnt, await daemon.bus.ask(GetLiveFrame("uv", exposure_s=round(sharp.exposure_s, 3)))

    sharp, burnt, soft = play(tmp_path, START, look, SIZE)
    assert sharp.clipped < 0.02 and np.percentile(decoded(sharp.whole), 98) > 150
    assert sharp.focus > soft.focus + 25
    red = (decoded(burnt.whole) @ [-1, -1, 1] > 150).mean()
    assert burnt.clipped > 0.1 and red == pytest.approx(burnt.clipped, abs=0.05)
    assert sharp.window == (100 / 320, 0, 120 / 320, 0.5)


def test_slots_fall_on_time_while_several_people_watch(tmp_path):
    taken_s = []

    async def watch(daemon, simulation):
        async def keep_asking():
            for _ in range(20):
                await daemon.bus.ask(GetLiveFrame("uv", exposure_s=0.128))
                taken_s.append((simulation.clock.true_utc_s() + 150) % 300 - 150)
                await asyncio.sleep(0.7)

        await asyncio.gather(*(keep_asking() for _ in range(3)))

    play(tmp_path, START, watch, "sim.fix_interval_s=1")
    (capture,) = rows(tmp_path, "SELECT utc_s, json_extract(cameras, '$.uv.delay_s') AS delay_s FROM captures")
    assert capture["utc_s"] % 300 < 0.05 and capture["delay_s"] < 0.3
    assert min(taken_s) < -5 and max(taken_s) > 5 and not [each for each in taken_s if -1.5 < each < 0.9]


def test_raw_frames_are_the_sensors_own_and_are_bounded(tmp_path):
    async def take(daemon, simulation):
        for exposures_s in ([10.0], [0.001] * 5, [float("nan")]):
            with pytest.raises(InputError, match="up to 4 exposures"):
                await daemon.bus.ask(GetRawFrames("uv", exposures_s))
        return await daemon.bus.ask(GetRig()), await daemon.bus.ask(GetRawFrames("uv", [0.001, 0.004]))

    rig, frames = play(tmp_path, START, take)
    assert set(rig.sensors) == {"uv", "green"} and len(rig.exposures_s["uv"]) == 11
    short, long = (
        np.median(np.frombuffer(each.pixels, np.uint16).reshape(120, 160)[10:20, 70:90] - each.black_level)
        for each in sorted(frames, key=lambda each: each.exposure_s)
    )
    assert long / short == pytest.approx(4, rel=0.2)


def test_the_panorama_has_its_skyline_drawn_where_the_true_one_is(tmp_path):
    async def ask(daemon, simulation):
        assert await daemon.bus.ask(GetPanorama()) is None
        await daemon.bus.ask(TakeCapture())
        return await daemon.bus.ask(GetPanorama()), simulation.world

    picture, world = play(tmp_path, START, ask, SIZE)
    orange = decoded(picture.jpeg) @ [-1, 0, 1]
    drawn_deg = picture.top_deg - (orange.argmax(axis=0) + 0.5) / len(orange) * (picture.top_deg - picture.bottom_deg)
    assert np.median(abs(drawn_deg - world.skyline_deg(orange.shape[1]))) < 1


def test_the_forward_view_has_the_trail_drawn_on_it(tmp_path):
    async def look(daemon, simulation):
        await asyncio.sleep(1)
        return await daemon.bus.ask(GetLiveFrame("forward"))

    picture = decoded(play(tmp_path, START, look, "mode=route", "route.interval_s=60").whole)
    ahead = picture[-40:, picture.shape[1] // 3 : -picture.shape[1] // 3]
    assert np.median(ahead @ [1, 0, -1]) > 40  # tinted blue
