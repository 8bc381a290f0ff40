"""All that the page can ask for. Each is a JSON object named by its `do`, and runs in a thread."""

import operator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from skyseam.base.errors import InputError, SkyseamError
from skyseam.device import client, requests
from skyseam.device.control import CAMERA_S
from skyseam.device.operations import Unit
from skyseam.device.web import jobs
from skyseam.device.web.jobs import Job, Jobs

Share = Annotated[float, Meta(ge=0, le=1)]
Text = Annotated[str, Meta(max_length=500)]


@dataclass(frozen=True)
class Site:
    unit: Unit
    jobs: Jobs

    def run(self, job: Job) -> Any:
        return self.jobs.run(job, self.unit.folder())


class Action(Struct, frozen=True, tag=str.lower, tag_field="do", forbid_unknown_fields=True):
    def run(self, site: Site) -> Any:
        raise NotImplementedError


class Frame(Action, frozen=True):
    camera: Text
    x: Share
    y: Share
    exposure_s: float | None = None

    def run(self, site: Site) -> requests.LiveFrame:
        return site.unit.ask(requests.GetLiveFrame(self.camera, self.x, self.y, self.exposure_s), CAMERA_S)


class Rig(Action, frozen=True):
    def run(self, site: Site) -> requests.Rig:
        return site.unit.ask(requests.GetRig(), CAMERA_S)


class Panorama(Action, frozen=True):
    """The last one: the daemon's, or else the data folder's."""

    def run(self, site: Site) -> Any:
        with suppress(SkyseamError):
            if picture := site.unit.ask(requests.GetPanorama(draws_skyline=False)):
                return jobs.plain_panorama(picture)
        return site.run(jobs.StoredPanorama())


class Day(Action, frozen=True):
    def run(self, site: Site) -> Any:
        return site.run(jobs.LastDay())


class Check(Action, frozen=True):
    def run(self, site: Site) -> Any:
        return site.unit.check()


class Capture(Action, frozen=True):
    proves: bool = False  # reads it back from the disk, against its checksums

    def run(self, site: Site) -> dict[str, Any]:
        taken = site.unit.capture_now()
        read = site.run(jobs.StoredPanorama(taken.capture.utc_s)) if self.proves and taken.stored else None
        return {"capture": client.plain(taken.capture), "stored": taken.stored, "read_back": read}


class Mark(Action, frozen=True):
    text: Text = ""

    def run(self, site: Site) -> bool:
        return site.unit.mark(self.text)


class Pause(Action, frozen=True):
    minutes: float

    def run(self, site: Site) -> None:
        site.unit.pause(self.minutes)


class Restart(Action, frozen=True):
    name: Text

    def run(self, site: Site) -> None:
        site.unit.restart(self.name)


class Settings(Action, frozen=True):
    def run(self, site: Site) -> dict[str, Any]:
        return {key: value for key, value in site.unit.settings.values().items() if not _names_a_file(key)}


class Set(Action, frozen=True):
    """No values undo the last change, and empty ones return to the default. It is only shown, unless it `applies`."""

    values: Annotated[dict[Text, Text], Meta(max_length=8)] = {}
    applies: bool = False

    def run(self, site: Site) -> dict[str, Any]:
        settings = site.unit.settings
        for key, value in self.values.items():
            is_file = key == "skyline.method" and value not in ("", "default", "segmented")
            if is_file or key not in Settings().run(site):
                raise InputError(f"{key} cannot be set to that from here: it is unknown, or names a file")
        if not self.values:
            change = settings.roll_back()
        else:
            change = settings.set(self.values) if any(self.values.values()) else settings.unset(*self.values)
        if self.applies:
            change.apply()
        return {"summary": change.summary, "lines": change.lines}


class Make(Action, frozen=True):
    """A file, which is then at /download/WHAT."""

    what: Literal["report", "horizon", "bundle"]
    days: Annotated[float, Meta(gt=0, le=3660)] | None = None  # the last so many of the record

    def run(self, site: Site) -> Any:
        if self.what == "bundle":
            site.jobs.path("bundle").write_bytes(site.unit.bundle())
            return {"notes": []}
        job = jobs.Report if self.what == "report" else jobs.Horizon
        return site.run(job(str(site.jobs.path(self.what)), self.days))


class Calibrate(Action, frozen=True):
    step: jobs.StepName
    marks: Annotated[list[jobs.Landmark], Meta(max_length=24)] = []

    def run(self, site: Site) -> Any:
        return site.run(jobs.Calibrate(self.step, self.marks))


def _names_a_file(key: str) -> bool:
    """The page must not point the unit's reading or writing outside the data folder."""
    from skyseam.device.config.schema import Config

    kind: Any = Config
    for name in key.split("."):
        kind = field.annotation if (field := getattr(kind, "model_fields", {}).get(name)) else None
    return "Path" in repr(kind)


ANY_ACTION = reduce(operator.or_, Action.__subclasses__())
