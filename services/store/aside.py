"""Catalogues that have been set aside. None that holds anything is ever deleted."""

from itertools import count
from pathlib import Path

from skyseam.services.files import CATALOGUE, sync_folder

WAITING, JOINED = "catalogue.damaged-", "catalogue.joined-"  # before and after `repair` has taken its rows
REPAIR_WANTED = "repair.wanted"  # how `skyseam repair` asks a running daemon
_SUFFIXES = ("-wal", "-shm", "")


def waiting_catalogues(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob(f"{WAITING}*.sqlite"), key=lambda path: (len(path.name), path.name))


def set_aside(catalogue: Path, prefix: str = WAITING, suffixes: tuple[str, ...] = _SUFFIXES) -> Path:
    """With its write-ahead log. A catalogue that is missing is set aside as an empty one."""
    names = (catalogue.with_name(f"{prefix}{number}.sqlite") for number in count(1))
    aside = next(name for name in names if not name.exists())
    aside.touch()
    for suffix in suffixes:
        if (path := Path(f"{catalogue}{suffix}")).exists():
            path.replace(f"{aside}{suffix}")
    sync_folder(catalogue.parent)
    return aside


def put_in_place(rebuilt: Path, folder: Path) -> list[Path]:
    """Returns the new names of those that it replaces. A cut at any point leaves one waiting, and so another repair."""
    set_aside(folder / CATALOGUE)
    rebuilt.replace(folder / CATALOGUE)
    sync_folder(folder)
    kept = []
    for path in waiting_catalogues(folder):
        if any(each.stat().st_size for each in (path, *folder.glob(f"{path.name}-wal"))):
            kept.append(set_aside(path, JOINED))
        else:
            for suffix in _SUFFIXES:
                Path(f"{path}{suffix}").unlink(missing_ok=True)
    (folder / REPAIR_WANTED).unlink(missing_ok=True)
    return kept
