"""Checking a data folder against its checksums."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from skyseam.services.store.aside import waiting_catalogues
from skyseam.services.store.catalogue import CatalogueDamaged, first_damage, reading, repair_remedy
from skyseam.services.store.held import holds_records
from skyseam.services.store.names import SUBFOLDERS, files_under, parse_name
from skyseam.services.store.salvage import shapes
from skyseam.services.store.stored import damage
from skyseam.services.store.unknown import every_recorded, is_offsite_copy, lost_files


def count_files(folder: Path) -> int:
    with reading(folder) as database:
        return int(database.execute("SELECT count(*) FROM files WHERE NOT deleted").fetchone()[0])


def check_catalogue(folder: Path) -> list[str]:
    """What `repair` would mend: damage, and records or files that the catalogue lacks."""
    try:
        with reading(folder) as database:
            if fault := first_damage(database):
                raise CatalogueDamaged(folder, f"damaged ({fault})")
        faults = [f"{path}: set aside, and its records are not joined yet" for path in waiting_catalogues(folder)]
        if not faults and not is_offsite_copy(folder):
            faults = [f"{folder / path}: the catalogue does not know it" for path in lost_files(folder, every_recorded)]
    except CatalogueDamaged as error:
        return [str(error)]
    if holds_records(folder):
        faults.append(f"{folder}: the last run stopped with records that it could not store")
    return [*faults[:-1], f"{faults[-1]}. {repair_remedy(folder)}"] if faults else []


def needs_repair(folder: Path) -> bool:
    """Also if files have been removed by hand, or if it is the link's copy, whose catalogue is not whole."""
    if check_catalogue(folder) or is_offsite_copy(folder):
        return True
    present = set(files_under(folder, *SUBFOLDERS))
    with reading(folder) as database:
        return any(
            (path in present) == deleted for path, deleted in database.execute("SELECT path, deleted FROM files")
        )


def count_rows(folder: Path) -> dict[str, int]:
    with reading(folder) as database:
        return {table: database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in shapes()}


def foreign_files(folder: Path) -> list[str]:
    """Those among the recorded ones that skyseam did not write."""
    recorded = files_under(folder, *SUBFOLDERS[:-1])
    return [path for path in recorded if not parse_name(path) and not Path(path).name.startswith(".")]


def check_files(folder: Path) -> Iterator[str | None]:
    """For each file, None or what is wrong with it."""
    for file in _files(folder):
        fault = damage(folder, file)
        yield f"{folder / file['path']}: {fault}" if fault and not _deleted_since(folder, file) else None


def _files(folder: Path) -> Iterator[sqlite3.Row]:
    """In pages: a view held open for an hour would stop a running daemon from trimming its WAL."""
    last, query = 0, "SELECT * FROM files WHERE id > ? AND NOT deleted ORDER BY id LIMIT 500"
    while True:
        with reading(folder) as database:
            page = database.execute(query, (last,)).fetchall()
        if not page:
            return
        yield from page
        last = page[-1]["id"]


def _deleted_since(folder: Path, file: sqlite3.Row) -> bool:
    with reading(folder) as database:
        return bool(database.execute("SELECT deleted FROM files WHERE id = ?", (file["id"],)).fetchone()[0])
