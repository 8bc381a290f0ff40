"""Work that needs numpy, each time in a child process, which gives its memory back when it ends."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from skyseam.base.errors import SkyseamError
from skyseam.device import client
from skyseam.device.requests import PanoramaPicture

DOWNLOADS = {"report": "report.html", "horizon": "horizon.zip", "bundle": "support.zip"}
StepName: TypeAlias = Literal["dark", "linearity", "flat", "mirror", "struts", "register", "view", "landmarks", "sun"]


class Landmark(Struct, frozen=True):
    x: float  # pixels of the UV sensor
    y: float
    azimuth_deg: Annotated[float, Meta(ge=0, le=360)]
    elevation_deg: Annotated[float, Meta(ge=-90, le=90)] | None = None


class Job(Struct, frozen=True, tag=True):
    lane: ClassVar[str] = "looking"  # one runs at a time in each
    limit_s: ClassVar[float] = 300
    good_for_s: ClassVar[float] = 0  # an answer this young is given again


class StoredPanorama(Job, frozen=True):
    utc_s: float | None = None  # of a capture that must be whole; by default the last that has a skyline


class LastDay(Job, frozen=True):
    good_for_s = 20


class Report(Job, frozen=True):
    lane, limit_s = "working", 4 * 3600

    out: str
    days: float | None


class Horizon(Report, frozen=True):
    pass


class Calibrate(Job, frozen=True):
    lane, limit_s = "working", 1800

    step: StepName
    marks: list[Landmark]


AnyJob: TypeAlias = StoredPanorama | LastDay | Report | Horizon | Calibrate


class Jobs:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._lanes = {"looking": threading.Lock(), "working": threading.Lock()}
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._answers: dict[type[Job], tuple[float, msgspec.Raw]] = {}

    def path(self, download: str) -> Path:
        return self._scratch / DOWNLOADS[download]

    def downloads(self) -> dict[str, int]:
        """The sizes of those that have been made."""
        return {name: path.stat().st_size for name in DOWNLOADS if (path := self.path(name)).exists()}

    def run(self, job: Job, folder: Path) -> msgspec.Raw:
        """Its answer, as JSON."""
        lane = self._lanes[job.lane]
        if not lane.acquire(timeout=job.limit_s if job.lane == "looking" else 0):
            raise SkyseamError("the unit is still at a calibration step or a download. Try again when that is done")
        try:
            made_s, answer = self._answers.get(type(job), (0.0, None))
            if answer is None or time.monotonic() - made_s > job.good_for_s:
                answer = self._in_child(job, folder)
                self._answers |= {type(job): (time.monotonic(), answer)} if job.good_for_s else {}
            return answer
        finally:
            lane.release()

    def stop(self) -> None:
        for child in self._children.values():
            child.kill()

    def _in_child(self, job: Job, folder: Path) -> msgspec.Raw:
        command = [sys.executable, "-P", "-m", f"{__package__}.job_child", str(folder.absolute())]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
            self._children[job.lane] = child
            try:
                printed, _ = child.communicate(msgspec.json.encode(job), job.limit_s)
            except subprocess.TimeoutExpired:
                child.kill()
                raise SkyseamError(f"that took over {job.limit_s / 60:.0f} minutes, and was stopped") from None
        error: str | None = "that ended without an answer. Check the free memory, and the web unit's log"
        with suppress(msgspec.DecodeError):
            error, answer = msgspec.json.decode(printed, type=tuple[str | None, msgspec.Raw])
        if error:
            raise SkyseamError(error)
        return answer


def plain_panorama(picture: PanoramaPicture) -> dict[str, Any]:
    return {
        "capture": client.plain(picture.capture),
        "jpeg": picture.jpeg,
        "rims": (picture.bottom_deg, picture.top_deg),
    }
