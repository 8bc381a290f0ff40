"""`python -m bench.soak --days 365 --faults 3000`."""

import logging
import os
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import click
import numpy as np
from tqdm import tqdm

from bench.soak import soak
from bench.soak.plan import SLOTS_A_DAY


@click.command(context_settings={"show_default": True})
@click.option("--days", type=click.FloatRange(0.25), default=30.0)
@click.option("--faults", type=click.IntRange(0), default=300, help="Of devices and tasks.")
@click.option("--restarts", type=click.IntRange(0), help="One for every five faults, if not given.")
@click.option("--harms", type=click.IntRange(0), default=12, help="To the catalogue. Each costs a whole repair.")
@click.option("--seed", type=int, default=1)
@click.option("--keep", type=click.Path(path_type=Path), help="A folder to record in and leave, or to audit again.")
def main(days: float, faults: int, restarts: int | None, harms: int, seed: int, keep: Path | None) -> None:
    def progress(slots: range) -> tqdm:
        return tqdm(slots, unit=" slots", mininterval=1 if sys.stderr.isatty() else 120)

    logging.getLogger("skyseam").addHandler(logging.NullHandler())
    restarts = faults // 5 if restarts is None else restarts
    with nullcontext(keep) if keep else tempfile.TemporaryDirectory() as scratch:
        os.environ["STATE_DIRECTORY"] = f"{scratch}/state"
        found = soak(Path(scratch), round(days * SLOTS_A_DAY), faults, restarts, harms, seed, progress)
    print(f"{found.outcomes.total()} slots, {faults} faults, {restarts} restarts, {harms} harms to the catalogue")
    for name, count in (*found.outcomes.most_common(), *sorted(found.checked.items())):
        print(f"{count:8}  {name}")
    for name, values in (("memory, MB", found.memory_mb), ("open files", found.open_files)):
        print(f"{name}, the most in each quarter:", *(f"{each.max():.0f}" for each in np.array_split(values, 4)))
    print(f"{sum(os.times()[:4]):.0f} s of CPU")
    print(*found.failures or ["passed"], sep="\n")
    sys.exit(bool(found.failures))


main()
