"""Cataloguing files from what they say of themselves. Those of format 1 have only their names."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import structs

from skyseam.services.store.description import Description, description_of, is_whole_png
from skyseam.services.store.merge import FILE_NAME, Merger
from skyseam.services.store.names import Name, parse_name
from skyseam.services.store.stored import GROWING, StoredFile, damage, measured

# Only a constant in the log irradiance depends on the knee. The floor is that of a 10-bit sensor.
RELATIVE_LEVELS = {"knee_log": 0.0, "noise_floor": -6.9}
NOT_IMAGES = ("mask", "raw")


def adopt(merger: Merger, folder: Path, paths: Iterable[str]) -> None:
    """Each file that the catalogue does not know in full."""
    for path in paths:
        if not (name := parse_name(path)):
            continue
        known = merger.database.execute("SELECT * FROM files WHERE path = ?", (path,)).fetchone()
        run = merger.run_id(name.token) if name.token else 0
        if name.number is not None:
            _adopt_of_capture(merger, folder, path, name, merger.capture_id(run, name.number), known)
        elif not known:
            details = _edition_settings(folder / path) if name.kind == "edition" else {}
            merger.add_file(vars(measured(folder, path, name.kind, details)))
        elif name.kind.startswith(GROWING) and _has_grown(folder, known):
            merger.add_file(vars(measured(folder, path, name.kind)))


def fill_in_captures(database: sqlite3.Connection) -> int:
    """Those that nothing describes get the time in their names, and their neighbours' levels. Returns how many."""
    query = (
        "SELECT id, run, (SELECT min(path) FROM files WHERE capture = captures.id) FROM captures WHERE cameras IS NULL"
    )
    stubs = database.execute(query).fetchall()
    for capture, run, path in stubs:
        utc_s = (name.utc_s if (name := parse_name(path or "")) else None) or 0.0
        database.execute(
            """UPDATE captures SET utc_s = :utc_s, time_source = :source, cameras = '{}',
                monotonic_s = :utc_s - (SELECT ifnull(last_utc_s - last_monotonic_s, 0) FROM runs WHERE id = :run),
                cause = (SELECT iif(mode = 'route', 'route', 'slot') FROM runs WHERE id = :run),
                simulated = (SELECT simulated FROM captures WHERE simulated NOT NULL),
                note = 'known only by its files: no place or exposures' WHERE id = :id""",
            {"utc_s": utc_s, "source": FILE_NAME, "run": run, "id": capture},
        )
    for file, kind, capture in database.execute(
        "SELECT id, kind, capture FROM files WHERE details = 'null'"
    ).fetchall():
        levels = _levels_nearby(database, kind, capture) | {"assumed": True}
        database.execute("UPDATE files SET details = ? WHERE id = ?", (json.dumps(levels), file))
    return len(stubs)


def _adopt_of_capture(
    merger: Merger, folder: Path, path: str, name: Name, capture: int, known: sqlite3.Row | None
) -> None:
    edition = name.kind.removeprefix("mask-") if name.kind.startswith("mask-") else None
    query = """SELECT cameras NOT NULL AND (:edition IS NULL
        OR EXISTS (SELECT 1 FROM skylines WHERE edition = :edition AND capture = :id)) FROM captures WHERE id = :id"""
    if known and merger.database.execute(query, {"edition": edition, "id": capture}).fetchone()[0]:
        return
    data, is_png = (folder / path).read_bytes(), path.endswith(".png")
    description = (description_of(data) if is_png else None) or Description(name.kind)
    if description.run:
        run = merger.add_run(vars(description.run))
        if description.capture:
            merger.add_capture({"run": run, **structs.asdict(description.capture)})
    if edition and description.skyline:
        merger.add_skyline({"edition": edition, "capture": capture, **structs.asdict(description.skyline)})
    if not known:
        # A checksum taken now must not vouch for a file that is already damaged.
        sha256 = hashlib.sha256(data).hexdigest() if not is_png or is_whole_png(data) else "damaged"
        details = json.dumps(description.details or ({} if name.kind.startswith(NOT_IMAGES) else None))
        merger.add_file(vars(StoredFile(path, name.kind, len(data), sha256)) | {"capture": capture, "details": details})


def _has_grown(folder: Path, log: sqlite3.Row) -> bool:
    return bool((folder / log["path"]).stat().st_size > log["size"]) and not damage(folder, log)


def _levels_nearby(database: sqlite3.Connection, kind: str, capture: int) -> dict[str, Any]:
    """A run's bracket is fixed, so its images' levels hardly differ."""
    for side in ("< ? ORDER BY capture DESC", "> ? ORDER BY capture"):
        query = f"SELECT details FROM files WHERE +kind = ? AND details != 'null' AND capture {side} LIMIT 1"
        if row := database.execute(query, (kind, capture)).fetchone():
            return dict(json.loads(row[0]))
    return RELATIVE_LEVELS


def _edition_settings(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        return {"method": "unknown", "calibration": "unknown"}
