"""labels.csv, which says of any image what its folder and its name do not."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any

from skyseam.base.errors import InputError
from skyseam.services.files import Table, TimeHints, folded, read_table
from skyseam.services.study.items import Item, hour_of, name_key

FILE_NAME = "labels.csv"
GROUND_ALONE = "ground"  # in place of a mask's name
SUN_STATES = ("covered", "direct")
PROJECTIONS = ("flat", "panorama", "fisheye")
ALIASES = {
    "file": ("capture", "image", "filename", "file_name", "name"),
    "time": ("timestamp", "datetime", "date_time"),
}
_OFFSET = re.compile(r":\d\d(?:[.,]\d+)? ?(?:UTC|GMT)?([+-])(\d\d):?(\d\d)?$")


def files_in(source: Path) -> list[Path]:
    """The label files of the folders inside, then the source's own, which overrides them."""
    pattern = "".join(f"[{letter}{letter.upper()}]" for letter in FILE_NAME)
    return [*sorted(source.glob(f"[!.]*/{pattern}")), *source.glob(pattern)]


def apply_labels(items: Sequence[Item], path: Path, zone: tzinfo | None, day_first: bool | None) -> list[Item]:
    """An empty cell leaves what was known. Paths are relative to the file."""
    table = read_table(path, ["file"], ALIASES)
    hours = _hours(table, zone, day_first) if "time" in table else [None] * len(table)
    places = _places_by_name(items, path.parent)
    labelled, seen = list(items), set()
    for row, name in enumerate(table.text("file")):
        matches = places.get(name_key(name.replace("\\", "/").removeprefix("./")), set())
        if len(matches) != 1:
            reason = "fits several images. Put its folder in front" if matches else "is none of the images or captures"
            raise table.error(row, "file", reason)
        if (place := min(matches)) in seen:
            raise table.error(row, "file", "is listed twice")
        seen.add(place)
        labelled[place] = replace(items[place], **_changes(table, row, hours[row]))
    return labelled


def _places_by_name(items: Sequence[Item], base: Path) -> dict[str, set[int]]:
    places: dict[str, set[int]] = defaultdict(set)
    base_parts = base.absolute().parts
    for place, item in enumerate(items):
        names = [item.name, f"{item.group}/{item.name}"]
        if not item.capture:
            parts = item.path.absolute().parts
            names += [item.path.name, f"{item.group}/{item.path.name}", "/".join(parts[len(base_parts) :])]
        for name in names:
            places[name_key(name)].add(place)
    return places


def _changes(table: Table, row: int, hour: float | None) -> dict[str, Any]:
    cells = {name: column[row] for name, column in table.columns.items() if column[row]}
    changes: dict[str, Any] = {} if hour is None else {"hour": hour}
    changes |= {name: cells[name].lower() for name in ("weather", "sun", "projection") if name in cells}
    for name, allowed in (("sun", SUN_STATES), ("projection", PROJECTIONS)):
        if changes.get(name, allowed[0]) not in allowed:
            raise table.error(row, name, f"is not one of {', '.join(allowed)}")
    if "group" in cells:
        changes["group"] = cells["group"]
    if cells.get("mask", "").lower() == GROUND_ALONE:
        changes |= {"mask": None, "ground_alone": True}
    elif "mask" in cells:
        changes["mask"] = table.path.parent / cells["mask"].replace("\\", "/")
        if not changes["mask"].is_file():
            raise table.error(row, "mask", f"is neither a file nor the word {GROUND_ALONE}")
    return changes


def _hours(table: Table, zone: tzinfo | None, day_first: bool | None) -> list[float | None]:
    """Without a zone, the hour is the one that is written, whatever offset follows it."""
    hours: list[float | None] = []
    for cell, utc_s in zip(table.text("time"), table.times("time", TimeHints(zone or UTC, day_first)), strict=True):
        if zone is None and (offset := _OFFSET.search(cell)):
            utc_s += int(f"{offset[1]}1") * (3600 * int(offset[2]) + 60 * int(offset[3] or 0))
        hours.append(None if math.isnan(utc_s) else hour_of(datetime.fromtimestamp(utc_s, zone or UTC)))
    return hours


def with_tidy_groups(items: Sequence[Item], reserved: str) -> list[Item]:
    """Merge groups whose names differ only in case. They name files, so must differ in more than punctuation."""
    spellings = {folded(item.group): item.group for item in reversed(items)}
    names = {file_stem(reserved): reserved} if len(spellings) > 1 else {}
    for group in spellings.values():
        if file_stem(group) in names:
            raise InputError(f"the group '{group}' is too like '{names[file_stem(group)]}'. Rename it")
        names[file_stem(group)] = group
    return [replace(item, group=spellings[folded(item.group)]) for item in items]


def file_stem(group: str) -> str:
    return re.sub(r"\W+", "-", folded(group)).strip("-")[:60] or "group"
