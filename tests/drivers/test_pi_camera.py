import builtins
import errno
import fcntl
from pathlib import Path

import numpy as np
import pytest
from simulated_libcamera import Camera, Mode

from skyseam.base.errors import DeviceFault
from skyseam.drivers import pi_camera as driver
from skyseam.drivers.bracket import take_bracket
from skyseam.drivers.clock import SystemClock

CAM0, CAM1 = "/base/axi/pcie@120000/rp1/i2c@88000/imx296@1a", "/base/axi/pcie@120000/rp1/i2c@80000/imx219@10"
LADDER_S = [0.000125 * 2**step for step in range(11)]
WHOLE = (0, 0, 200, 96)


def bracket(camera, sensor, exposures_s=LADDER_S):
    return sorted(take_bracket(camera, sensor, exposures_s, SystemClock()), key=lambda frame: frame.exposure_s)


@pytest.mark.parametrize(
    ("board", "bits", "bayer"),
    [("pi4", 8, ""), ("pi4", 10, "BGGR"), ("pi4", 12, ""), ("pi5", 10, ""), ("pi5", 12, "GRBG")],
)
def test_pixels_are_the_sensors_counts_on_either_board(pi_camera, board, bits, bayer):
    hardware = Camera(CAM0, board, bayer=bayer, modes=(Mode((100, 48), bits, WHOLE),))
    camera = pi_camera(hardware, gain=2.0)
    sensor = camera.open()
    assert (sensor.width, sensor.height, sensor.white_level, sensor.bayer) == (100, 48, 2**bits - 1, bayer or None)
    frames = bracket(camera, sensor)
    assert frames[-1].exposure_s == pytest.approx(0.128, abs=20e-6), "the frame duration capped it"
    for frame in frames:
        assert (frame.gain, frame.black_level) == (2.0, 3840 / 2 ** (16 - bits))
        truth = np.minimum(hardware.scene() * frame.exposure_s * 2 * 2**bits + frame.black_level, sensor.white_level)
        assert np.abs(frame.pixels - truth).max() < 5


def test_no_other_process_starts_libcamera_between_configuring_and_starting(pi_camera, monkeypatch):
    def is_locked():
        with Path(driver.__file__).open("rb") as other:
            try:
                fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    hardware, seen = Camera(CAM0), []
    camera = pi_camera(hardware)
    for owner, name in ((driver, "_list_cameras"), (hardware, "configure"), (hardware, "start")):
        call = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, call=call: seen.append(is_locked()) or call(*given))
    camera.open()
    driver.list_cameras()
    assert len(seen) >= 4 and all(seen)


def test_a_camera_that_hangs_in_opening_does_not_keep_the_other_closed(pi_camera, monkeypatch):
    monkeypatch.setattr(driver, "LOCK_WAIT_S", 0.05)
    camera = pi_camera(Camera(CAM0))
    with driver._one_process_at_a_time():
        assert camera.open().camera_id == CAM0


def test_frames_are_slow_enough_for_every_request_to_count(pi_camera):
    hardware = Camera(CAM0)
    pi_camera(hardware).open()
    assert hardware.settings["FrameDurationLimits"][0] >= 30_000


def test_a_bracket_survives_requests_skipped_on_fast_frames(pi_camera, monkeypatch):
    monkeypatch.setattr(driver, "SHORTEST_FRAME_US", 16_000)
    camera = pi_camera(Camera(CAM0, line_us=18.904, shortest_us=75))
    frames = bracket(camera, camera.open())
    assert [frame.exposure_s for frame in frames] == pytest.approx(LADDER_S, abs=20e-6)


def test_a_camera_is_bound_by_id_wherever_it_is_listed(pi_camera):
    first, second = Camera(CAM0), Camera(CAM1, model="imx219")
    for attached in ([first, second], [second, first], [second]):
        camera = pi_camera(*attached, camera_id="i2c@80000")
        assert (camera.open().model, second.acquired, first.acquired) == ("imx219", True, False)
        camera.close()
    assert driver.list_cameras() == [driver.AttachedCamera(CAM1, "imx219")]


@pytest.mark.parametrize(("camera_id", "message"), [("i2c@70000", "no camera has the id"), ("rp1", "fits several")])
def test_an_id_must_fit_one_camera(pi_camera, camera_id, message):
    with pytest.raises(DeviceFault, match=message) as fault:
        pi_camera(Camera(CAM0), Camera(CAM1), camera_id=camera_id).open()
    assert CAM0 in fault.value.cause


def test_the_default_mode_sees_the_whole_sensor_and_a_size_picks_another(pi_camera, monkeypatch):
    monkeypatch.setattr(driver, "MAX_DEFAULT_PIXELS", 10_000)
    modes = [((200, 96), 10, WHOLE), ((120, 60), 10, (40, 18, 120, 60)), ((100, 48), 8, WHOLE), ((100, 48), 10, WHOLE)]
    hardware = Camera(CAM0, bayer="BGGR", modes=[Mode(*mode) for mode in modes])
    for options, expected in [({}, (100, 1023, "BGGR")), ({"size": (200, 96), "mono": True}, (200, 1023, None))]:
        camera = pi_camera(hardware, **options)
        sensor = camera.open()
        camera.close()
        assert (sensor.width, sensor.white_level, sensor.bayer) == expected
    with pytest.raises(DeviceFault, match=r"no 64x64 mode.*200x96, 120x60, 100x48"):
        pi_camera(hardware, size=(64, 64)).open()
    assert not hardware.acquired


def test_a_dead_camera_is_a_fault_and_recovers_by_reopening(pi_camera):
    hardware = Camera(CAM0)
    camera = pi_camera(hardware)
    camera.open()
    hardware.dead = True
    with pytest.raises(DeviceFault, match="hangs"):
        for _ in range(6):  # frames that were already on their way
            camera.next_frame(0.1)
    assert not hardware.acquired
    hardware.dead = False
    assert len(bracket(camera, camera.open())) == 11


@pytest.mark.parametrize(("fault", "message"), [("frozen", "frozen"), ("deaf", "ignores exposure changes")])
def test_a_misbehaving_sensor_is_named(pi_camera, fault, message):
    hardware = Camera(CAM0)
    camera = pi_camera(hardware)
    sensor = camera.open()
    camera.next_frame(5)
    setattr(hardware, fault, True)
    with pytest.raises(DeviceFault, match=message):
        bracket(camera, sensor)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"acquired": True}, "busy.*other program"),
        ({"configure_error": OSError(errno.ENOMEM, "Cannot allocate memory")}, "Cannot allocate memory.*cma"),
    ],
)
def test_failures_to_open_carry_the_librarys_reason(pi_camera, state, message):
    with pytest.raises(DeviceFault, match=message):
        pi_camera(Camera(CAM0, **state)).open()


@pytest.mark.parametrize(
    ("error", "remedy"), [(ImportError("No module named 'libcamera'"), "apt"), (ValueError("dtype size"), "numpy")]
)
def test_a_broken_installation_says_how_to_mend_it(monkeypatch, error, remedy):
    def refuse(name, *arguments, real=builtins.__import__):
        if name == "picamera2":
            raise error
        return real(name, *arguments)

    monkeypatch.setattr(builtins, "__import__", refuse)
    with pytest.raises(DeviceFault) as fault:
        driver.PiCamera("i2c@88000").open()
    assert remedy in fault.value.remedy
