"""The daemon with 1456x1088 sensors: its memory and its use of the disk; and how fast commands start."""

import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.measure import Row
from bench.recorded_camera import RecordedCamera
from skyseam.device.config.load import load_config
from skyseam.device.console.shell import Shell
from skyseam.device.simulation import Simulation
from skyseam.drivers.bracket import take_bracket
from skyseam.drivers.sim.receiver import INSIDE, OUTSIDE, nmea_log
from skyseam.services.store.reader import DataFolder

SKYSEAM = str(Path(sys.executable).with_name("skyseam"))
MIDSUMMER_CAPTURES = 30 * 200  # a month of slots with the sun up, at 52 degrees north
MONTH_S = 30 * 86_400
NMEA_S = 600


def wall_ms(*command: object) -> float:
    times = []
    for _ in range(9):
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def record_rig(scratch: Path) -> None:
    config = load_config(None, True, ["sim.size=[1456, 1088]", "sim.start=2026-06-21T10:00:00Z"])
    simulation, cameras = Simulation.in_real_time(config), {}
    for band in ("uv", "green"):
        camera = simulation.camera(band)
        cameras[band] = RecordedCamera(camera.open(), [])
        exposures_s = [each / 1e3 for each in config.cameras.uv.exposures_ms]
        for index, frame in enumerate(take_bracket(camera, cameras[band].info, exposures_s, simulation.clock)):
            np.save(path := scratch / f"{band}{index}.npy", frame.pixels)
            cameras[band].frames.append((replace(frame, pixels=None), path))
    (scratch / "cameras").write_bytes(pickle.dumps(cameras))
    for model in (replace(OUTSIDE, interval_s=1), INSIDE):
        log = nmea_log(simulation.world.journey, model, round(simulation.clock.true_utc_s()), NMEA_S)
        (scratch / f"{model.name}.nmea").write_bytes(log)


def peak_resident_mb(scratch: Path) -> float:
    """Sampled every half millisecond, self-calibration included. Libraries that all three map count once."""

    def resident_kb(pid: object, *kinds: str) -> int:
        status = Path(f"/proc/{pid}/status").read_text()
        return sum(int(status.split(f"Rss{kind}:")[1].split()[0]) for kind in kinds)

    peak_kb = 0
    with subprocess.Popen([sys.executable, "-m", "bench.lean_daemon", scratch]) as daemon:
        while daemon.poll() is None:
            with suppress(OSError, IndexError):  # a process or a thread has just ended
                tasks = Path(f"/proc/{daemon.pid}/task").iterdir()
                cameras = [pid for task in tasks for pid in (task / "children").read_text().split()]
                if len(cameras) == 2 and all(
                    b"camera_child" in Path(f"/proc/{c}/cmdline").read_bytes() for c in cameras
                ):
                    cameras_kb = sum(resident_kb(pid, "Anon") for pid in cameras)
                    peak_kb = max(peak_kb, resident_kb(daemon.pid, "Anon", "File", "Shmem") + cameras_kb)
            time.sleep(0.0005)
    assert daemon.returncode == 0
    return peak_kb * 1024 / 1e6


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        scratch, data = Path(name), Path(name) / "data"
        record_rig(scratch)
        yield Row("peak memory, all three processes", peak_resident_mb(scratch), "MB", goal="under 150")

        with DataFolder(data) as folder:
            capture_mb = sum(path.stat().st_size for path in data.glob("captures/*/*")) / len(folder.captures()) / 1e6
        nmea_gb = sum(path.stat().st_size for path in scratch.glob("*.nmea")) / NMEA_S * MONTH_S / 1e9
        yield Row("images of one capture", capture_mb, "MB")
        month_gb = capture_mb * MIDSUMMER_CAPTURES / 1e3 + nmea_gb
        yield Row("images and NMEA of a June at 52 N", month_gb, "GB", goal="under 16")

        imports_ms = wall_ms(sys.executable, "-c", "import numpy, cv2")
        for label, arguments in (("--help", ["--help"]), ("status", ["status", "--data", data])):
            yield Row(f"skyseam {label}", wall_ms(SKYSEAM, *arguments), "ms", "import numpy, cv2", imports_ms, "faster")
        shell, start = Shell(data, None), time.perf_counter()
        for line in ("status", "events", "skyline", "bundle"):
            shell.execute(line)
        yield Row("console: status, events, skyline and bundle", 1e3 * (time.perf_counter() - start))
