"""Listing the cameras in a process of its own, since libcamera is large, can hang, and keeps its first list."""

import subprocess
import sys

from skyseam.base.errors import DeviceFault

LISTING_S = 60.0


def attached_cameras() -> list[tuple[str, str]]:
    """The id and the model of each."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=LISTING_S,
        )
    except subprocess.TimeoutExpired:
        raise DeviceFault("listing the cameras hangs", "Power off, and reseat the ribbon cables") from None
    if done.returncode:
        raise DeviceFault(done.stderr.strip().rpartition("\n")[2] or "the cameras cannot be listed")
    return [(line.partition("\t")[0], line.partition("\t")[2]) for line in done.stdout.splitlines() if "\t" in line]


if __name__ == "__main__":
    from skyseam.device.assembly import local_cameras

    try:
        for camera in local_cameras():
            print(camera.camera_id, camera.model, sep="\t")
    except DeviceFault as fault:
        sys.exit(str(fault))
