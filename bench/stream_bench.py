"""From a fix's last byte on a serial line to a reader of the stream, beside a reader that has stalled."""

import os
import subprocess
import sys
import tempfile
import threading
import time
import tty
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from bench.measure import Row
from skyseam.base.errors import SkyseamError
from skyseam.base.messages import Bearing, streamed
from skyseam.device import client, control
from skyseam.device.requests import Watch
from skyseam.drivers.nmea_out import rmc

RATE_HZ, SECONDS, WARM_UP_S = 5, 30, 4
SPEED_MPS, METRES_A_DEGREE = 50.0, 111_200


def rows() -> Iterator[Row]:
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    settings = (
        "mode=flight",
        "gps.inside.driver=none",
        "gps.outside.driver=serial",
        f"gps.outside.port={os.ttyname(theirs)}",
    )
    with tempfile.TemporaryDirectory() as scratch:
        command = [Path(sys.executable).with_name("skyseam"), "run", "--simulate", "--data", scratch]
        command += [word for each in settings for word in ("--set", each)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as daemon:
            try:
                while not control.answers(Path(scratch)):
                    time.sleep(0.1)
                with control.asking(Path(scratch), Watch(tuple(streamed())), 1):
                    delays_ms = list(_delays_ms(Path(scratch), ours))
            finally:
                daemon.terminate()
    yield Row("a fix's last byte to its bearing at a reader, median", float(np.median(delays_ms)), goal="under 5")
    yield Row(f"the same, worst of {len(delays_ms)}", max(delays_ms))


def _delays_ms(folder: Path, line: int) -> Iterator[float]:
    start_s, sent_s, arrived_s = int(time.time()) + 1, {}, {}

    def read() -> None:
        with suppress(SkyseamError):
            for bearing in client.watch(folder, Bearing):
                arrived_s[bearing.utc_s] = time.perf_counter()

    threading.Thread(target=read, daemon=True).start()
    for elapsed_s in np.arange(RATE_HZ * SECONDS) / RATE_HZ:
        time.sleep(max(start_s + elapsed_s - time.time(), 0))
        sentence = rmc(start_s + elapsed_s, 45 + SPEED_MPS * elapsed_s / METRES_A_DEGREE, 8.0, SPEED_MPS, 0.0)
        sent_s[start_s + elapsed_s] = time.perf_counter()
        os.write(line, sentence)
    return (1e3 * (arrived_s[utc_s] - sent_s[utc_s]) for utc_s in range(start_s + WARM_UP_S, start_s + SECONDS))
