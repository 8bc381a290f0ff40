"""The encoder's weights: one file, from the model hub or from a folder."""

import hashlib
import os
import shutil
from pathlib import Path

from skyseam.base.errors import InputError, SkyseamError, describe
from skyseam.services.files import writing

REPOSITORY, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILE, SIZE_BYTES = "model.safetensors", 88_249_960
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
FOLDER_VARIABLE = "SKYSEAM_ENCODER"


class NoEncoder(SkyseamError):
    """The weights are not on this machine, and cannot or may not be downloaded."""


def find_encoder(folder: Path | None = None, download: bool = True) -> Path:
    """The checked weights in `folder`, or else in the one that SKYSEAM_ENCODER names, or else in the hub's cache."""
    named = folder or os.environ.get(FOLDER_VARIABLE)
    if named == "none":
        raise NoEncoder(f"{FOLDER_VARIABLE} is 'none'")
    if not named:
        return _from_hub(download)
    if not _is_sound(path := Path(named, FILE).absolute()):
        fault = "not the scene encoder, or damaged" if path.exists() else "no such file"
        raise InputError(f"{path}: {fault}. `skyseam encoder --out {named}` writes it")
    return path


def encoder_if_any(folder: Path | None = None) -> tuple[Path | None, list[str]]:
    """For commands that can go on without it: the weights, or a note that says what their absence means."""
    try:
        return find_encoder(folder), []
    except NoEncoder as error:
        return None, [f"Results are unchecked, and may be quite wrong: there is no scene encoder ({error})."]


def fetch_encoder(folder: Path | None = None) -> Path:
    """Into the hub's cache, and from there into `folder` for anyone to read."""
    if folder is None:
        return _from_hub(download=True)
    if not _is_sound(path := folder / FILE):
        cached = _from_hub(download=True)
        with writing(path) as scratch:
            shutil.copyfile(cached, scratch)
            scratch.chmod(0o644)
    return path


def _from_hub(download: bool) -> Path:
    """With a pinned revision, the hub is not contacted once the file is cached. A damaged copy is fetched again."""
    from huggingface_hub import hf_hub_download

    for again in (False, True) if download else (False,):
        try:
            cached = hf_hub_download(
                REPOSITORY, FILE, revision=REVISION, token=False, local_files_only=not download, force_download=again
            )
        except Exception as error:  # the hub's client passes on those of its HTTP library, which varies by version
            cause = describe(error.__cause__ or error).splitlines()[0] if download else "not fetched"
            raise NoEncoder(f"{REPOSITORY}: {cause.rstrip('.')}. Run `skyseam encoder` with a network") from error
        if _is_sound(Path(cached)):
            return Path(cached)
    raise NoEncoder(f"{cached} has the wrong checksum. Run `skyseam encoder` on another network")


def _is_sound(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size != SIZE_BYTES:
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == SHA256
