"""The disk under the data folder. A disk that is not mounted must never be stood in for by the SD card."""

import asyncio
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from skyseam.base.errors import DeviceFault
from skyseam.drivers.protocols import Result

REMOVABLE_UNDER = (Path("/mnt"), Path("/media"))


def not_mounted(mount: object) -> DeviceFault:
    return DeviceFault(f"the data disk is not mounted at {mount}", "Plug it in and mount it, or change storage.data")


def nearest_existing(folder: Path) -> Path:
    return next(each for each in (folder, *folder.parents) if each.exists())


class LocalDisk:
    def __init__(self, folder: Path, mount: Path | None = None, fstab: Path = Path("/etc/fstab")) -> None:
        self._folder = folder.resolve()
        expected = [each for each in _mount_points(fstab) if self._folder.is_relative_to(each)]
        self._mounts = [mount.resolve()] if mount else expected

    def free_bytes(self) -> int:
        try:
            self._require_mounted()
        except DeviceFault:
            return 0  # and not the card's
        return shutil.disk_usage(nearest_existing(self._folder)).free

    async def perform(self, work: Callable[[], Result]) -> Result:
        def checked() -> Result:
            self._require_mounted()
            return work()

        return await asyncio.to_thread(checked)

    def _require_mounted(self) -> None:
        for mount in self._mounts:
            if not mount.is_mount():
                raise not_mounted(mount)
        for base in REMOVABLE_UNDER:
            # By device, since the unit's sandbox makes bind mounts of these folders.
            if (
                self._folder.is_relative_to(base)
                and nearest_existing(self._folder).stat().st_dev == base.parent.stat().st_dev
            ):
                raise not_mounted(f"or above {self._folder}")


def _mount_points(fstab: Path) -> list[Path]:
    lines = fstab.read_text(errors="replace").splitlines() if fstab.exists() else []
    fields = (line.split()[1] for line in lines if len(line.split()) > 2 and not line.lstrip().startswith("#"))
    paths = (re.sub(r"\\(\d{3})", lambda octal: chr(int(octal[1], 8)), field) for field in fields)
    return [Path(path) for path in paths if path.startswith("/") and path != "/"]
