"""From what the user names to the items and windows of a study."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skyseam.base.errors import InputError
from skyseam.services.study import labels
from skyseam.services.study.items import Finder, Item
from skyseam.services.study.run import ALL
from skyseam.services.study.windows import ANY_TIME, PAPER_WINDOWS, Window

MOST_GROUPS = 100


def labelled_items(
    finder: Finder, sources: Sequence[Path], grounds: Sequence[Path], labels_file: Path | None, day_first: bool | None
) -> list[Item]:
    named = [source.resolve() for source in (*sources, *grounds)]
    if twice := next((path for path in named if named.count(path) > 1), None):
        raise InputError(f"{twice} is given twice")
    items: list[Item] = []
    for source in sources:
        found = finder.items(source)
        for own in () if labels_file else labels.files_in(source):
            inside = [item for item in found if item.path.is_relative_to(own.parent)]
            others = [item for item in found if not item.path.is_relative_to(own.parent)]
            found = others + labels.apply_labels(inside, own, finder.zone, day_first)
        items += found
    alone = [replace(item, mask=None, ground_alone=True) for source in grounds for item in finder.items(source)]
    taken = {item.path.resolve() for item in alone}  # such a folder may also lie inside a source
    items = [item for item in items if not taken or item.path.resolve() not in taken] + alone
    if labels_file:
        items = labels.apply_labels(items, labels_file, finder.zone, day_first)

    masked = [item for item in items if item.mask or item.ground_alone]
    finder.left_out["has no mask"] += len(items) - len(masked)
    if not items:
        raise InputError(f"{sources[0]}: no capture has a skyline and both bands stored")
    if not any(item.mask for item in masked):
        raise InputError(
            f"{sources[0]}: no image has a mask. Give --masks one image for a fixed view, or a folder with a mask of"
            " each image's name. For a data folder, `skyseam study draft` makes one to correct"
        )
    if (count := len({item.group for item in masked})) > MOST_GROUPS:
        raise InputError(f"{count} groups are over the limit of {MOST_GROUPS}")
    return unwrapped_alike(labels.with_tidy_groups(masked, ALL))


def in_windows(items: Sequence[Item], asked: Sequence[Window], finder: Finder) -> tuple[list[Item], list[Window]]:
    """Unless others are asked for: the paper's windows if every image has a time, and else the whole day."""
    timeless = next((item for item in items if item.hour is None), None)
    windows = list(dict.fromkeys(asked)) or ([ANY_TIME] if timeless else list(PAPER_WINDOWS))
    if timeless and windows != [ANY_TIME]:
        remedy = "Give --timezone" if timeless.capture else f"Give it one in {labels.FILE_NAME}"
        raise InputError(f"{timeless} has no local time, which --window needs. {remedy}")
    inside = [item for item in items if any(window.holds(item.hour) for window in windows)]
    if not inside:
        names = " or ".join(window.name for window in windows)
        raise InputError(f"no image was taken within {names} local time. Check --timezone, or give --window 0-24")
    if any(item.hour is not None and not item.capture for item in inside):
        finder.zones_used.add(str(finder.zone or "as written"))
    finder.left_out["is outside the windows"] += len(items) - len(inside)
    return inside, windows


def folders_of(items: Sequence[Item]) -> set[Path]:
    """The folders that hold the images and the masks."""
    paths = {item.mask for item in items if item.mask} | {item.path for item in items if not item.capture}
    return {folder.resolve() for folder in {path.parent for path in paths}}


def unwrapped_alike(items: Sequence[Item]) -> list[Item]:
    """Give captures that share a mask the last one's calibration, since setting north would rotate them."""
    latest = {(item.path, item.mask): item.capture.calibration for item in items if item.capture}
    return [
        replace(item, capture=replace(item.capture, calibration=latest[item.path, item.mask])) if item.capture else item
        for item in items
    ]
