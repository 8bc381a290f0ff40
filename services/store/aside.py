"""Catalogues that have been set aside."""

from itertools import count
from pathlib import Path

from skyseam.services.files import CATALOGUE, sync_folder

WAITING, JOINED = "catalogue.damaged-", "catalogue.joined-"  # before and after `repair` has taken its rows
REPAIR_WANTED = "repair.wanted"  # how `skyseam repair` asks a running daemon
_SUFFIXES = ("-wal", "-shm", "")


def waiting_catalogues(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob(f"{WAITING}*.sqlite"), key=lambda path: (len(path.name), path.name))


def free_name(folder: Path, prefix: str = WAITING) -> Path:
    return next(path for number in count(1) if not (path := folder / f"{prefix}{number}.sqlite").exists())


def remove_catalogue(path: Path) -> None:
    for suffix in _SUFFIXES:
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def set_aside(catalogue: Path, prefix: str = WAITING, suffixes: tuple[str, ...] = _SUFFIXES) -> Path:
    """With its write-ahead log. A catalogue that is missing is set aside as an empty one."""
    aside = free_name(catalogue.parent, prefix)
    aside.touch()
    for suffix in suffixes:
        if (path := Path(f"{catalogue}{suffix}")).exists():
            path.replace(f"{aside}{suffix}")
    sync_folder(catalogue.parent)
    return aside


def put_in_place(rebuilt: Path, folder: Path) -> dict[str, str]:
    """Returns the new names of those that it replaces. A cut at any point leaves one waiting, and so another repair."""
    names = {path: path.name for path in waiting_catalogues(folder)}
    names[set_aside(folder / CATALOGUE)] = CATALOGUE
    rebuilt.replace(folder / CATALOGUE)
    sync_folder(folder)
    kept = {}
    for path, name in names.items():
        if any(each.stat().st_size for each in (path, *folder.glob(f"{path.name}-wal"))):
            kept[name] = set_aside(path, JOINED).name
        else:
            remove_catalogue(path)
    (folder / REPAIR_WANTED).unlink(missing_ok=True)
    return kept
