"""A data folder's contents as files for other programs. Each is streamed, so a year takes no more memory than a day."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec import structs

from skyseam.base.arrays import Array
from skyseam.base.messages import Stored
from skyseam.services.files import Columns, iso_times, write_chunks, write_table
from skyseam.services.store.folder import StoredFolder, StoredSkyline

SKYLINE_HEADER = ("time", "azimuth_deg", "elevation_deg", "confidence", "at_least", "north", "flags", "simulated")


def write_timed_table(folder: StoredFolder, kind: type[Stored], out: Path) -> int:
    simulated = dict(folder.database.execute("SELECT id, simulated FROM runs").fetchall())
    simulated_runs = [run for run, devices in simulated.items() if set(kind.table.devices) & set(devices.split(","))]
    # Those that can be unknown stay floats, which have a NaN.
    always_known = {field.name: field.type for field in structs.fields(kind) if field.type in (int, bool)}

    def columns(block: dict[str, Array]) -> Columns:
        run, time, monotonic_s, source = (block.pop(name) for name in ("run", "utc_s", "monotonic_s", "time_source"))
        block |= {name: block[name].astype(held) for name, held in always_known.items()}
        provenance = {"time_source": source, "run": run.astype(int), "monotonic_s": monotonic_s}
        return {"time": time, **block, **provenance, "simulated": np.isin(run, simulated_runs)}

    chunks = map(columns, folder.blocks(kind.table.name))
    first = next(chunks)
    return write_chunks(out, list(first), chain([first], chunks))


def write_skylines(skylines: Iterable[StoredSkyline], out: Path) -> int:
    def chunks() -> Iterator[Columns]:
        for each in skylines:
            same = {
                "time": iso_times(np.array([each.utc_s]))[0],
                "north": "true" if each.north_known else "relative",
                "flags": " ".join(each.flags),
                "simulated": each.simulated,
            }
            yield {name: np.full(len(each.at_least), value) for name, value in same.items()} | {
                "azimuth_deg": each.azimuth_deg,
                "elevation_deg": each.elevation_deg.astype(float).round(3),
                "confidence": each.confidence.astype(float).round(2),
                "at_least": each.at_least,
            }

    return write_chunks(out, SKYLINE_HEADER, chunks())


def write_slots(folder: StoredFolder, out: Path) -> int:
    stretches = folder.completeness()
    return write_table(
        out,
        {
            "time": np.array([each.first_utc_s for each in stretches]),
            "last_time": iso_times(np.array([each.last_utc_s for each in stretches])),
            "slots": [each.slots for each in stretches],
            "outcome": [each.outcome for each in stretches],
            "dark": [each.is_dark for each in stretches],
        },
    )
