"""`skyseam reprocess`."""

from collections import Counter
from contextlib import closing
from pathlib import Path

import click

from skyseam.device.commands.common import EXISTING_FILE, EXISTING_FOLDER, Summary, command, progress
from skyseam.device.commands.options import period_options, worker_options
from skyseam.device.commands.skyline import method_options
from skyseam.services.batch import Workers
from skyseam.services.optics import Calibration
from skyseam.services.reprocess import Edition
from skyseam.services.skyline import Method
from skyseam.services.store import Period

EXAMPLE = """\
skyseam reprocess demo/station --method segmented --edition paper
skyseam reprocess data --calibration calibration.npz --edition north --jobs 4"""


@command(EXAMPLE)
@click.argument("folder", type=EXISTING_FOLDER)
@click.option("--edition", default="reprocessed", help="The name under which the new skylines are kept.")
@click.option("--calibration", type=EXISTING_FILE, help="From `skyseam calibrate`; by default each capture's own.")
@method_options
@period_options
@worker_options
def reprocess(
    folder: Path, edition: str, calibration: Path | None, method: Method, period: Period, workers: Workers
) -> Summary:
    """Find the skylines of stored captures again, and keep them beside the originals.

    Run it again to carry on where it stopped. Commands that read skylines take the same --edition.
    """
    given = Calibration.load(calibration) if calibration else None
    flags, failures, count = Counter[str](), dict[str, list[int]](), 0
    with Edition(folder, edition, method, given, period) as made, closing(made.fill(workers)) as outcomes:
        for outcome in progress(outcomes, "captures", len(made.waiting)):
            if outcome.result:
                count += 1
                flags.update(outcome.result.cells.flags.split())
            else:
                cause = str(outcome.error).removeprefix(f"{outcome.item}: ")
                failures.setdefault(cause, []).append(outcome.item.capture.id)
    return {
        "edition": edition,
        "method": method.label,
        "reprocessed": count,
        "resumed": made.resumed,
        "without_images": made.without_images,
        "flags": dict(flags),
        "notes": [
            *made.notes,
            f"To use them, give --edition {edition} to horizon, report or export.",
        ],
        "failed": [
            f"capture {first}{f' and {len(others)} more' if others else ''}: {cause}"
            for cause, (first, *others) in failures.items()
        ],
    }
