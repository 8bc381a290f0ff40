"""Completeness: what became of every slot between a station's first and last."""

import math
import sqlite3
from dataclasses import dataclass, replace

STORED, SUN_TOO_LOW, UNEXPLAINED = "stored", "the sun is too low", "no reason recorded"
EARLY_SHARE = 0.01  # of an interval: the clock's trimming can stamp a capture just before its mark

# Runs that never learnt the time cannot be placed among those that did.
_OUTCOMES = f"""
WITH station AS (SELECT * FROM runs WHERE interval_s IS NOT NULL),
placed AS (
    SELECT * FROM station
    WHERE time_source != 'system' OR NOT EXISTS (SELECT 1 FROM station WHERE time_source != 'system')),
outcomes AS (
    SELECT run, utc_s, '{STORED}' AS outcome FROM captures WHERE cause = 'slot'
    UNION ALL SELECT run, utc_s, reason FROM skips)
SELECT run, outcomes.utc_s, outcome, interval_s, ending FROM outcomes JOIN placed ON placed.id = run
"""


@dataclass(frozen=True)
class Stretch:
    """Consecutive slots with one outcome: STORED, or the reason why not."""

    first_utc_s: float
    last_utc_s: float
    slots: int
    outcome: str


def completeness(database: sqlite3.Connection) -> list[Stretch]:
    known: dict[float, sqlite3.Row] = {}
    for row in database.execute(_OUTCOMES):
        mark_s = math.floor(row["utc_s"] / row["interval_s"] + EARLY_SHARE) * row["interval_s"]
        if mark_s not in known or row["outcome"] == STORED:
            known[mark_s] = row
    stepped = {run for (run,) in database.execute("SELECT run FROM events WHERE part = 'clock' AND kind = 'step'")}

    stretches: list[Stretch] = []
    for mark_s, row in sorted(known.items()):
        if stretches:
            last_s = stretches[-1].last_utc_s
            before, interval_s = known[last_s], known[last_s]["interval_s"]
            if (absent := round((mark_s - last_s) / interval_s) - 1) > 0:
                if before["run"] != row["run"]:
                    reason = f"not recording ({before['ending']})"
                else:
                    reason = "the clock was corrected" if row["run"] in stepped else UNEXPLAINED
                _extend(stretches, Stretch(last_s + interval_s, last_s + absent * interval_s, absent, reason))
        _extend(stretches, Stretch(mark_s, mark_s, 1, row["outcome"]))
    return stretches


def _extend(stretches: list[Stretch], new: Stretch) -> None:
    if stretches and stretches[-1].outcome == new.outcome:
        stretches[-1] = replace(stretches[-1], last_utc_s=new.last_utc_s, slots=stretches[-1].slots + new.slots)
    else:
        stretches.append(new)
