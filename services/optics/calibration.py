"""Everything that has been measured about one rig, and the file that holds it. Needs numpy alone."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.drivers.protocols import SensorInfo
from skyseam.services.files import MAX_FILE_BYTES, reading_archive, write_bytes
from skyseam.services.hdr import SensorCalibration
from skyseam.services.optics.fisheye import Fisheye, Lens
from skyseam.services.optics.mirror import Attitude, Mirror
from skyseam.services.optics.similarity import Registration

FORMAT = "skyseam calibration"
MIRROR_VERSION, LENS_VERSION = 1, 2  # a calibration without a lens keeps its bytes, and so its id
_HEADER = "calibration.json"
_PLACEMENTS = {"mirror": Mirror, "registration": Registration, "attitude": Attitude}


@dataclass(frozen=True, eq=False)
class CameraCalibration:
    camera_id: str | None  # None if made from image files, which name no camera
    width: int
    height: int
    sensor: SensorCalibration = field(default_factory=SensorCalibration)


@dataclass(frozen=True, eq=False)
class Calibration:
    """Each part is None until its step has been done."""

    cameras: Mapping[str, CameraCalibration] = field(default_factory=dict)  # by band
    mirror: Mirror | Fisheye | None = None  # whichever shows the sky
    registration: Registration | None = None
    attitude: Attitude | None = None
    struts: Array | None = None  # True on the UV sensor's pixels that see the rig itself
    residuals: Mapping[str, float] = field(default_factory=dict)
    lens: Lens | None = None  # of a rig that has a fisheye, even before its circle is found

    @property
    def north_known(self) -> bool:
        """Whether azimuths are true. Otherwise they are relative, and 0 is up in the UV image."""
        return self.attitude is not None

    @cached_property
    def id(self) -> str:
        """Twelve hex digits that change with any part of the content."""
        digest = hashlib.sha256()
        for name, data in self._members().items():
            digest.update(name.encode() + data)
        return digest.hexdigest()[:12]

    def for_lens(self, lens: Lens | None) -> "Calibration":
        """For a rig that is said to have this fisheye. None leaves it as it is."""
        if lens is None:
            return replace(self, lens=self.mirror.lens) if isinstance(self.mirror, Fisheye) else self
        if isinstance(self.mirror, Mirror):
            remedy = "Move the calibration file away, and run `skyseam calibrate` again"
            raise InputError(f"the calibration is for a mirror, not a fisheye. {remedy}")
        return replace(self, lens=lens, mirror=self.mirror and replace(self.mirror, lens=lens))

    def sensor(self, band: str) -> SensorCalibration | None:
        return self.cameras[band].sensor if band in self.cameras else None

    def check(self, band: str, info: SensorInfo) -> None:
        """Refuse a camera other than the one that was calibrated."""
        self.check_camera(band, info.camera_id, (info.height, info.width))

    def check_camera(self, band: str, camera_id: str | None, shape: tuple[int, ...]) -> None:
        if (known := self.cameras.get(band)) is None:
            return
        remedy = "Use that camera, or move the calibration file away and run `skyseam calibrate` again"
        if known.camera_id and camera_id and camera_id != known.camera_id:
            raise InputError(f"the calibration is for {band} camera '{known.camera_id}', not '{camera_id}'. {remedy}")
        if shape != (known.height, known.width):
            sizes = f"{known.width}x{known.height} pixels, not {shape[1]}x{shape[0]}"
            raise InputError(f"the calibration is for a {band} camera of {sizes}. {remedy}")

    def with_camera(self, band: str, camera_id: str | None, shape: tuple[int, ...], **sensor: Any) -> "Calibration":
        """Bound to this camera, with the given parts of its `SensorCalibration` replaced."""
        self.check_camera(band, camera_id, shape)
        known = self.cameras.get(band, CameraCalibration(None, shape[1], shape[0]))
        camera = replace(known, camera_id=camera_id or known.camera_id, sensor=replace(known.sensor, **sensor))
        return replace(self, cameras={**self.cameras, band: camera})

    def with_parts(self, residuals: Mapping[str, float | None], **parts: Any) -> "Calibration":
        """A copy with these parts replaced. A residual of None is removed."""
        known = {name: value for name, value in {**self.residuals, **residuals}.items() if value is not None}
        return replace(self, residuals=known, **parts)

    def save(self, path: Path) -> None:
        write_bytes(path, self.to_bytes(), durable=True)

    @classmethod
    def load(cls, path: Path) -> "Calibration":
        with path.open("rb") as file:
            return _read(file, str(path))

    def to_bytes(self) -> bytes:
        """A ZIP of one JSON file and some .npy arrays. The same content gives the same bytes."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, data in self._members().items():
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "the calibration") -> "Calibration":
        return _read(io.BytesIO(data), name)

    def _members(self) -> dict[str, bytes]:
        members: dict[str, bytes] = {}

        def stored(name: str, value: Any) -> Any:
            """Write an array as its own member of the ZIP, and return that member's name."""
            if not isinstance(value, np.ndarray):
                return value
            buffer = io.BytesIO()
            np.save(buffer, np.ascontiguousarray(value), allow_pickle=False)
            members[f"{name}.npy"] = buffer.getvalue()
            return f"{name}.npy"

        header: dict[str, Any] = {"format": FORMAT, "version": MIRROR_VERSION, "cameras": {}}
        for band, camera in sorted(self.cameras.items()):
            sensor = {name: stored(f"{band}_{name}", value) for name, value in vars(camera.sensor).items()}
            header["cameras"][band] = {**vars(camera), "sensor": sensor}
        header |= {name: (part := getattr(self, name)) and asdict(part) for name in _PLACEMENTS}
        header |= {"struts": stored("struts", self.struts), "residuals": dict(sorted(self.residuals.items()))}
        if lens := self.for_lens(None).lens:
            header |= {"version": LENS_VERSION, "lens": asdict(lens)}
        return {_HEADER: json.dumps(header, indent=2).encode(), **members}


def _read(file: BinaryIO, name: str) -> Calibration:
    complaint = f"{name}: not a usable calibration"
    with reading_archive(file, MAX_FILE_BYTES, complaint, "Run `skyseam calibrate` again") as archive:
        header = json.loads(archive.read(_HEADER))
        if header["format"] != FORMAT or header["version"] not in (MIRROR_VERSION, LENS_VERSION):
            raise InputError(f"it has version {header['version']}, and this program reads up to {LENS_VERSION}")
        return _assemble(header, archive)


def _assemble(header: dict[str, Any], archive: zipfile.ZipFile) -> Calibration:
    def loaded(value: Any) -> Any:
        return np.load(io.BytesIO(archive.read(value)), allow_pickle=False) if isinstance(value, str) else value

    cameras = {}
    for band, camera in header["cameras"].items():
        sensor = SensorCalibration(**{name: loaded(value) for name, value in camera["sensor"].items()})
        sensor.check((camera["height"], camera["width"]))
        cameras[band] = CameraCalibration(**{**camera, "sensor": sensor})
    struts = loaded(header["struts"])
    if struts is not None and (struts.dtype, struts.shape) != (bool, (cameras["uv"].height, cameras["uv"].width)):
        raise InputError("its strut mask does not fit its UV camera")
    lens = Lens(**header["lens"]) if header["version"] == LENS_VERSION else None
    kinds: dict[str, Any] = dict(_PLACEMENTS)
    if lens:
        kinds["mirror"] = lambda **fields: Fisheye(**{**fields, "lens": lens})
    placements = {name: header[name] and kind(**header[name]) for name, kind in kinds.items()}
    return Calibration(cameras, struts=struts, residuals=dict(header["residuals"]), lens=lens, **placements)
