"""What the steps share: where frames come from, and where the result and its picture go."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click

from skyseam.base.devices import BANDS
from skyseam.base.units import SOLAR_S_PER_DEG
from skyseam.device.assembly import Assembly
from skyseam.device.commands.common import EXISTING, NEW_FILE, Summary
from skyseam.device.commands.options import rig_options
from skyseam.device.config.schema import Config
from skyseam.drivers.bracket import take_bracket
from skyseam.drivers.protocols import Camera, Clock, Frame, SensorInfo
from skyseam.drivers.sim.camera import SimCamera
from skyseam.services.calibrate import Cover, FileSource, LiveSource, Source, Sources, Step
from skyseam.services.files import save_figure
from skyseam.services.optics import Calibration

Command = Callable[..., Summary]
LOCAL_FILE = Path("calibration.npz")
NORTH_NOTE = (
    "north_deg is the true azimuth of up in the image, and is not the value for --north-deg. "
    "For captures already stored, run 'skyseam reprocess' with this --calibration."
)


@dataclass(frozen=True)
class Session:
    config: Config
    out: Path | None = None
    picture: Path | None = None
    files: dict[str, FileSource] = field(default_factory=dict)

    @property
    def simulated(self) -> bool:
        return not self.files and any(self.config.cameras[band].driver == "sim" for band in self.config.bands)

    @property
    def path(self) -> Path:
        """A trial on files or on the simulator must not replace the unit's own calibration unasked."""
        is_trial = (self.files or self.simulated) and not click.get_current_context().params.get("data")
        return self.out or (LOCAL_FILE if is_trial else self.config.calibration_file)

    def load(self) -> Calibration:
        known = Calibration.load(self.path) if self.path.exists() else Calibration()
        return known.for_lens(self.config.optics.fisheye)

    def picture_path(self, name: str) -> Path:
        return self.picture or self.path.with_name(f"{self.path.stem}-{name}.png")

    def run(self, name: str, step: Callable[[Calibration, Sources], Step], bands: Sequence[str] = BANDS) -> Summary:
        calibration = self.load()
        with self.sources(bands) as sources:
            return self.keep(name, step(calibration, sources))

    def keep(self, name: str, step: Step) -> Summary:
        save_figure(step.picture, picture := self.picture_path(name))
        step.calibration.save(self.path)
        marks = {"simulated": True} if self.simulated else {}
        notes = {"notes": [NORTH_NOTE]} if "north_deg" in step.findings else {}
        return {**step.findings, **marks, "id": step.calibration.id, "wrote": [self.path, picture], **notes}

    @contextmanager
    def sources(self, bands: Sequence[str] = BANDS) -> Iterator[Sources]:
        """The files if any were given, or else the config's cameras, opened."""
        if self.files:
            yield {band: source for band, source in self.files.items() if band in bands}
            return
        assembly = Assembly(_by_daylight(self.config) if self.simulated else self.config)
        enabled = [band for band in bands if band in self.config.bands and self.config.cameras[band].driver != "none"]
        sources: dict[str, Source] = {}
        with ExitStack() as stack:
            for band in enabled or bands:
                camera, section = assembly.camera(band), getattr(self.config.cameras, band)
                stack.callback(camera.close)
                info = replace(camera.open(), bayer=None) if section.mono else camera.open()
                exposures_s = [ms / 1000 for ms in section.exposures_ms]
                take = functools.partial(_take, camera, info, assembly.clock)
                sources[band] = LiveSource(band, info, exposures_s, take)
            yield sources


def _by_daylight(config: Config) -> Config:
    """Unless told a time, the simulated world is at today's noon, so that a trial works at night too."""
    noon = datetime.now(UTC).replace(hour=12, minute=0) - timedelta(0, SOLAR_S_PER_DEG * config.sim.longitude_deg)
    return config.model_copy(update={"sim": config.sim.model_copy(update={"start": config.sim.start or noon})})


def _take(
    camera: Camera, info: SensorInfo, clock: Clock, cover: Cover, exposures_s: Sequence[float]
) -> Iterator[Frame]:
    if isinstance(camera, SimCamera):
        camera.cover(cover)
    return take_bracket(camera, info, exposures_s, clock)


out_option = click.option(
    "--out",
    type=NEW_FILE.of(".npz"),
    help="The calibration to add to. By default the daemon's; for files and the simulator, ./calibration.npz.",
)
picture_option = click.option("--picture", type=NEW_FILE, help="The check picture; by default beside the calibration.")


def step_options(function: Command) -> Command:
    """Passes `session`."""

    @click.option("--uv", type=EXISTING, help="An image or a bracket's folder, in place of the UV camera.")
    @click.option("--green", type=EXISTING, help="The same for the green camera.")
    @click.option("--black-level", type=click.FloatRange(0, 65535), help="Of raw files.")
    @click.option("--white-level", type=click.IntRange(255, 65535), help="Of raw files.")
    @click.option(
        "--bayer", type=click.Choice(["RGGB", "BGGR", "GRBG", "GBRG"]), help="Of raw files; mono if left out."
    )
    @out_option
    @picture_option
    @rig_options
    @functools.wraps(function)
    def gather(config: Config, out: Path | None, picture: Path | None, **arguments: Any) -> Summary:
        raw = {name: arguments.pop(name) for name in ("black_level", "white_level", "bayer")}
        files = {band: FileSource(band, path, **raw) for band in BANDS if (path := arguments.pop(band))}
        if not files and any(value is not None for value in raw.values()):
            raise click.UsageError("--black-level, --white-level and --bayer describe files. Give --uv or --green too")
        return function(session=Session(config, out, picture, files), **arguments)

    return gather
