"""What drivers/protocols.py promises, checked alike on the real drivers and the simulated ones."""

import asyncio
import os
import pickle
import queue
import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import simulated_libcamera
from simulated_gpio import Pins
from simulated_sysfs import vcgencmd

from skyseam.base.errors import DeviceFault
from skyseam.drivers.board import PiBoard
from skyseam.drivers.bracket import MAX_LAG_FRAMES, take_bracket
from skyseam.drivers.clock import SystemClock
from skyseam.drivers.gpio_panel import GpioPanel
from skyseam.drivers.gpsd_link import GpsdLink
from skyseam.drivers.nmea import Decoder
from skyseam.drivers.nmea_out import rmc
from skyseam.drivers.serial_link import SerialLink
from skyseam.drivers.sim.board import SimBoard, SimPanel
from skyseam.drivers.sim.camera import SimCamera
from skyseam.drivers.sim.faults import Fault, Faults
from skyseam.drivers.sim.forward import Pinhole, SimForwardCamera
from skyseam.drivers.sim.journeys import Site, parked, route
from skyseam.drivers.sim.receiver import OUTSIDE, SimReceiver
from skyseam.drivers.sim.replay import ReplayLink
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.time import SimClock
from skyseam.drivers.sim.world import World

NOON_S = 1_782_043_200.0
SITE = Site(10.0, 5.0, 0.0)
LADDER_S = [0.000125 * 2**step for step in range(11)]
SENTENCES = [rmc(NOON_S + n / 50, 10.0, 5.0, 0.0, 0.0) for n in range(500)]


@pytest.fixture(params=["system", "simulated"])
def clock(request):
    return SystemClock() if request.param == "system" else SimClock(NOON_S, time.monotonic)


def test_a_clock_is_the_event_loops_and_survives_pickling(clock):
    async def loop_time():
        return asyncio.get_running_loop().time()

    copy = pickle.loads(pickle.dumps(clock))
    assert clock.monotonic_s() <= asyncio.run(loop_time()) <= copy.monotonic_s()
    assert copy.boot_id == clock.boot_id and isinstance(copy.synchronised(), bool)
    assert copy.system_utc_s() == pytest.approx(clock.system_utc_s(), abs=5)


@pytest.fixture(params=["pi4", "pi5", "simulated", "simulated forward"])
def camera(request):
    clock = SimClock(NOON_S, time.monotonic)
    if request.param == "simulated":
        made = SimCamera("uv", World(parked(SITE)), Rig(width=96, height=72), clock.true_utc_s, clock)
    elif request.param == "simulated forward":
        made = SimForwardCamera(World(route(SITE, NOON_S)), clock.true_utc_s, clock, pinhole=Pinhole(64, 48))
    else:
        hardware = simulated_libcamera.Camera("i2c@88000", request.param, bayer="BGGR" * (request.param == "pi4"))
        made = request.getfixturevalue("pi_camera")(hardware)
    made = pickle.loads(pickle.dumps(made))  # as it reaches its own process
    yield made
    made.close()


def test_a_camera_gives_a_bracket_of_fresh_raw_frames(camera):
    sensor, began_s = camera.open(), time.monotonic()
    frames = sorted(take_bracket(camera, sensor, LADDER_S, SystemClock()), key=lambda frame: frame.exposure_s)
    assert sensor.bayer in (None, "BGGR") and 0 < sensor.min_exposure_s < sensor.max_exposure_s
    assert [frame.exposure_s for frame in frames] == pytest.approx(LADDER_S, abs=40e-6)
    for frame in frames:
        assert (frame.pixels.dtype, frame.pixels.shape) == (np.uint16, (sensor.height, sensor.width))
        assert frame.pixels.max() <= sensor.white_level and 0 < frame.black_level < sensor.white_level / 8
        assert frame.gain == frames[0].gain and frame.started_s >= began_s
    means = [frame.pixels.mean() for frame in frames]
    assert means == sorted(means) and frames[-1].pixels.max() == sensor.white_level


def test_only_a_cameras_last_request_counts_and_it_lasts(camera):
    camera.open()
    camera.next_frame(10)
    camera.request(0.05)
    camera.request(0.003)
    seen_s = [camera.next_frame(10).exposure_s for _ in range(MAX_LAG_FRAMES + 2)]
    assert seen_s[-2:] == pytest.approx([0.003] * 2, abs=40e-6)


def test_a_closed_camera_faults_and_can_be_opened_again(camera):
    camera.close()
    for _ in range(2):
        with pytest.raises(DeviceFault):
            camera.next_frame(1)
        sensor = camera.open()
        assert camera.next_frame(10).pixels.shape == (sensor.height, sensor.width)
        camera.close()
        camera.close()


@pytest.fixture(params=["serial", "gpsd", "simulated", "replay"])
def with_link(request, cable, tmp_path):
    """Runs a scenario on a link to a receiver that stands at 10 degrees north."""
    if request.param == "serial":
        link = SerialLink(str(cable.port))
    elif request.param == "gpsd":
        gpsd = request.getfixturevalue("gpsd")
        link = GpsdLink(gpsd.devices[0], port=gpsd.port)
    elif request.param == "replay":
        (tmp_path / "log.nmea").write_bytes(b"".join(SENTENCES))
        link = ReplayLink(tmp_path / "log.nmea")
    else:
        model = replace(OUTSIDE, interval_s=0.02, baud=9600, first_fix_s=0)
        link = SimReceiver(parked(SITE), model, SimClock(NOON_S, time.monotonic).true_utc_s)

    async def feed_cable():
        for sentence in SENTENCES:
            await asyncio.sleep(0.02)
            os.write(cable.far_end, sentence)

    async def run(scenario):
        feeder = asyncio.create_task(feed_cable())
        try:
            await asyncio.wait_for(scenario(link), 30)
        finally:
            feeder.cancel()
            link.close()

    return lambda scenario: asyncio.run(run(scenario))


def test_cancelled_reads_lose_no_fix(with_link):
    async def scenario(link):
        await link.open(9600)
        decoder, fixes = Decoder(NOON_S), []
        while len(fixes) < 6:
            reader = asyncio.create_task(link.read())
            await asyncio.wait([reader], timeout=0.007)
            if reader.cancel():
                await asyncio.wait([reader])
            else:
                assert reader.result()
                fixes += decoder.feed(reader.result())
        assert [fix.lat for fix in fixes] == pytest.approx([10] * len(fixes), abs=1e-3)
        assert np.ptp(np.diff([fix.utc_s for fix in fixes])) < 0.005

    with_link(scenario)


def test_a_closed_link_faults_and_can_be_opened_again(with_link):
    async def scenario(link):
        link.close()
        for _ in range(2):
            with pytest.raises(DeviceFault):
                await link.read()
            await link.open(9600)
            assert await link.read() and 0 <= link.write(b"\r\n") <= 2
            link.close()
            link.close()

    with_link(scenario)


@pytest.mark.parametrize("kind", ["pi", "simulated"])
def test_a_board_tells_undervoltage_now_from_undervoltage_since_boot(kind, tmp_path):
    now = SimpleNamespace(s=0)
    sag = Faults((Fault("board", "undervoltage", 1, 2),))
    board = PiBoard(tmp_path, vcgencmd=str(tmp_path / "vcgencmd")) if kind == "pi" else SimBoard(lambda: now.s, sag)
    seen = []
    for firmware_says in ("0", "50005", "50000"):
        vcgencmd(tmp_path, firmware_says)
        health = board.health()
        seen.append((health.undervoltage, health.undervoltage_since_boot))
        now.s += 1
    assert seen == [(False, False), (True, True), (False, True)]


@pytest.mark.parametrize("kind", ["gpio", "simulated"])
def test_a_panel_reports_both_edges_and_goes_dark_when_closed(kind, monkeypatch):
    pins, edges = Pins("1100011"), queue.SimpleQueue()
    monkeypatch.setitem(sys.modules, "RPi", SimpleNamespace(GPIO=pins))
    panel = GpioPanel(17, 27) if kind == "gpio" else SimPanel()

    def is_lit():
        return pins.claimed.get(17, False) if kind == "gpio" else panel.lit

    panel.close()
    panel.open(edges.put)
    if kind == "simulated":
        panel.set_button(True)
        panel.set_button(False)
    assert [edges.get(timeout=10), edges.get(timeout=10)] == [True, False]
    panel.set_led(True)
    assert is_lit()
    panel.close()
    assert not is_lit()
