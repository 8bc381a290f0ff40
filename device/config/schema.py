"""Every key of the config, with its type, range and default. config.toml explains each one."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, cast

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from skyseam.base.devices import BANDS, LENSES
from skyseam.device.config.locate import SYSTEM_DATA, beside
from skyseam.device.link.state import SYSTEM_LINK_STATE
from skyseam.drivers.sim.faults import KINDS

if TYPE_CHECKING:
    from skyseam.services.optics import Lens


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return beside(Path((info.context or {}).get("folder", ".")), path)


def _method_or_file(name: str, info: ValidationInfo) -> str:
    if name in ("default", "segmented"):
        return name
    if not (path := _beside_config(Path(name), info)).is_file():
        raise ValueError("should be 'default', 'segmented' or a separator file that exists")
    return str(path)


def _lens_or_terms(name: str) -> str:
    """By its spelling alone, so that reading a config needs no numpy."""
    if name not in ("mirror", *LENSES) and not re.fullmatch(r"[\d.]+(, ?-?[\d.]+)+", name):
        raise ValueError(f"should be mirror, {', '.join(LENSES)}, or a polynomial's terms such as 1.06,0.005,-0.064")
    return name


File = Annotated[Path, AfterValidator(_beside_config)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Azimuth = Annotated[float, Field(ge=-180, le=360)]
FieldOfView = Annotated[float, Field(gt=0, lt=180)]
Baud = Annotated[int, Field(ge=1200, le=921_600)]
Pin = Annotated[int, Field(ge=0, le=27)]
Ladder = Annotated[list[Annotated[float, Field(gt=0, le=10_000)]], Field(min_length=1, max_length=32)]
CameraDriver = Literal["picamera2", "sim", "none"]
Size = tuple[Annotated[int, Field(ge=64, le=10_000)], Annotated[int, Field(ge=64, le=10_000)]]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    def _both_or_neither(self, first: str, second: str) -> Self:
        if (getattr(self, first) is None) != (getattr(self, second) is None):
            raise ValueError(f"give both {first} and {second}, or neither")
        return self


class Site(Section):
    latitude_deg: Latitude | None = None
    longitude_deg: Longitude | None = None

    @model_validator(mode="after")
    def _paired(self) -> Self:
        return self._both_or_neither("latitude_deg", "longitude_deg")


class Storage(Section):
    data: File = SYSTEM_DATA
    mount: File | None = None
    reserve_mb: float = Field(default=500, ge=0)
    raw_every: int = Field(default=0, ge=0)
    delete_oldest_images: bool = False
    link_state: File = SYSTEM_LINK_STATE


class Capture(Section):
    interval_s: float = Field(default=300, ge=0.5, le=86_400)
    min_sun_elevation_deg: float = Field(default=0, ge=-90, le=90)
    in_flight: bool = False


class Picamera2Settings(Section):
    id: str = ""
    gain: float = Field(default=1, ge=1, le=64)
    size: Size | None = None


class Camera(Picamera2Settings):
    """It inherits each real driver's settings, so that `--simulate` can change the driver alone."""

    driver: CameraDriver = "picamera2"


class SkyCamera(Camera):
    exposures_ms: Ladder = [2.0**k for k in range(-3, 8)]
    mono: bool = False


class UvCamera(SkyCamera):
    id: str = "i2c@88000"


class GreenCamera(SkyCamera):
    id: str = "i2c@80000"


class ForwardCamera(Camera):
    driver: CameraDriver = "none"
    hfov_deg: FieldOfView = 62
    depression_deg: float = Field(default=14, ge=0, le=60)
    height_m: float = Field(default=1.2, gt=0, le=20)
    interval_s: float = Field(default=0.05, ge=0.01, le=60)


class Cameras(Section):
    uv: UvCamera = UvCamera()
    green: GreenCamera = GreenCamera()
    forward: ForwardCamera = ForwardCamera()

    def __getitem__(self, name: str) -> SkyCamera | ForwardCamera:
        return cast(SkyCamera | ForwardCamera, getattr(self, name))

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        ids = [camera.id for camera in (self.uv, self.green, self.forward) if camera.driver == "picamera2"]
        if "" in ids or len(set(ids)) < len(ids):
            raise ValueError("each real camera needs an id of its own")
        return self


class Optics(Section):
    calibration: File | None = None
    lens: Annotated[str, AfterValidator(_lens_or_terms)] = "mirror"
    fov_deg: float = Field(default=180, ge=60, le=280)

    @property
    def fisheye(self) -> "Lens | None":
        if self.lens == "mirror":
            return None
        from skyseam.services.optics import Lens

        return Lens(self.lens, self.fov_deg)


class Skyline(Section):
    method: Annotated[str, AfterValidator(_method_or_file)] = "default"
    segments: int = Field(default=13, ge=1, le=360)
    sigmas: float = Field(default=3, gt=0, le=10, alias="lambda")


class Receiver(Section):
    driver: Literal["serial", "gpsd", "sim", "replay", "none"] = "serial"
    port: str
    baud: Baud = 9600
    silence_s: float = Field(default=6, ge=1, le=3600)

    @field_validator("port")
    @classmethod
    def _log_beside_config(cls, port: str, info: ValidationInfo) -> str:
        return str(_beside_config(Path(port), info)) if info.data.get("driver") == "replay" else port


class OutsideReceiver(Receiver):
    port: str = "/dev/ttyUSB0"


class InsideReceiver(Receiver):
    port: str = "/dev/ttyUSB1"


class Output(Section):
    port: str | None = None
    baud: Baud = 4800


class Gps(Section):
    outside: OutsideReceiver = OutsideReceiver()
    inside: InsideReceiver = InsideReceiver()
    output: Output = Output()
    gpsd_port: int = Field(default=2947, ge=1, le=65_535)
    pps: str | None = None

    def __getitem__(self, role: str) -> Receiver:
        return self.outside if role == "outside" else self.inside

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        ports = [receiver.port for receiver in (self.outside, self.inside) if receiver.driver in ("serial", "gpsd")]
        if len({*ports, self.output.port}) <= len(ports):
            raise ValueError("the receivers and the output each need a port of their own")
        return self


class Flight(Section):
    vehicle: Literal["auto", "aircraft", "multicopter", "ground"] = "auto"
    flying_speed_mps: float | None = Field(default=None, ge=1, le=150)
    wind_from_deg: Azimuth | None = None
    wind_speed_mps: float | None = Field(default=None, ge=0, le=150)
    wind_is_forecast: bool = False
    cloud_cover: float = Field(default=0, ge=0, le=1)
    glare_model: File | None = None

    @model_validator(mode="after")
    def _paired(self) -> Self:
        return self._both_or_neither("wind_from_deg", "wind_speed_mps")


class Mount(Section):
    name: str = Field(pattern=r"^[A-Za-z][\w-]{0,19}$")
    azimuth_deg: Azimuth
    depression_deg: float = Field(default=30, ge=-90, le=90)
    hfov_deg: FieldOfView = 60
    vfov_deg: FieldOfView = 40


class Route(Section):
    interval_s: float = Field(default=0.2, ge=0.05, le=3600)
    exposures_ms: Ladder = [0.25, 2, 16]
    images_every: int = Field(default=20, ge=1)
    map: File | None = None


class Panel(Section):
    driver: Literal["gpio", "sim", "none"] = "gpio"
    led_pin: Pin = 17
    button_pin: Pin = 27

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if self.led_pin == self.button_pin:
            raise ValueError("the LED and the button each need a pin of their own")
        return self


class Board(Section):
    driver: Literal["pi", "sim"] = "pi"
    hot_c: float = Field(default=80, ge=30, le=120)
    reboot: bool = True


class Dew(Section):
    driver: Literal["kernel", "sim", "none"] = "none"
    sensor: str = ""
    heater_pin: Pin | None = None
    margin_c: float = Field(default=3, gt=0, le=15)

    @field_validator("heater_pin")
    @classmethod
    def _low_at_rest(cls, pin: int | None) -> int | None:
        if pin is not None and (pin < 9 or pin in (14, 15)):
            raise ValueError("should be a pin that is low at boot: 9 to 13, or 16 to 27")
        return pin


class SimFault(Section):
    part: str
    kind: str
    after_s: float = Field(default=0, ge=0)
    for_s: float = Field(default=1e9, gt=0)

    @model_validator(mode="after")
    def _known(self) -> Self:
        if self.part not in KINDS:
            raise ValueError(f"part should be one of {', '.join(KINDS)}")
        if self.kind not in KINDS[self.part]:
            raise ValueError(f"kind should be one of {', '.join(KINDS[self.part])}")
        return self


class Sim(Section):
    latitude_deg: Latitude = 52.04
    longitude_deg: Longitude = 8.49
    seed: int = Field(default=0, ge=0)
    ground: Literal["suburban", "forest", "stones", "sand", "earth", "snow"] = "suburban"
    weather: Literal["clear", "broken", "overcast", "fog", "changing"] = "broken"
    size: Size = (400, 300)
    north_deg: Azimuth = 0
    tilt_deg: float = Field(default=0, ge=0, le=15)
    tilt_azimuth_deg: Azimuth = 0
    start: AwareDatetime | None = None
    panorama: File | None = None
    fix_interval_s: float | None = Field(default=None, ge=0.1, le=600)
    faults: list[SimFault] = []


class Config(Section):
    mode: Literal["station", "flight", "route"] = "station"
    name: str = Field(default="skyseam", max_length=200)
    site: Site = Site()
    storage: Storage = Storage()
    capture: Capture = Capture()
    cameras: Cameras = Cameras()
    optics: Optics = Optics()
    skyline: Skyline = Skyline()
    gps: Gps = Gps()
    flight: Flight = Flight()
    mounts: list[Mount] = [Mount(name="left", azimuth_deg=270), Mount(name="right", azimuth_deg=90)]
    route: Route = Route()
    panel: Panel = Panel()
    board: Board = Board()
    dew: Dew = Dew()
    sim: Sim = Sim()

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({mount.name for mount in self.mounts}) < len(self.mounts):
            raise ValueError("each of the mounts needs a name of its own")
        if self.panel.driver == "gpio" and self.dew.heater_pin in (self.panel.led_pin, self.panel.button_pin):
            raise ValueError("dew.heater_pin is one of the panel's pins")
        return self

    @model_validator(mode="after")
    def _lens_suits_mode(self) -> Self:
        if self.optics.lens != "mirror" and self.mode == "route":
            raise ValueError("route mode needs the mirror, and optics.lens names a fisheye")
        return self

    @property
    def bands(self) -> tuple[str, ...]:
        """The sky cameras. A fisheye has one, which takes the UV camera's place."""
        return BANDS if self.optics.lens == "mirror" else BANDS[:1]

    @property
    def calibration_file(self) -> Path:
        return self.optics.calibration or self.storage.data / "calibration.npz"

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)
