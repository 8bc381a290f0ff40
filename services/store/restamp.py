"""Stamping one boot's rows again, when its clock proves to have been wrong."""

import sqlite3
from collections.abc import Callable

from skyseam.base.messages import STORED
from skyseam.base.units import DAY_S
from skyseam.services.store.records import ClockChange

SAME_TIME_OF_DAY_S = 600  # allows for a time set by hand


def restamp(database: sqlite3.Connection, change: ClockChange, boot_id: str, of_boot: Callable[[str], str]) -> None:
    """`of_boot` gives the condition that picks the boot's rows from a table."""
    if not change.doubted_sources:
        return
    values = {"offset_s": change.offset_s, "source": change.source, "since_s": change.since_s, "boot_id": boot_id}
    values |= {f"doubted_{index}": source for index, source in enumerate(change.doubted_sources)}
    doubted = f"time_source IN ({', '.join(f':doubted_{index}' for index in range(len(change.doubted_sources)))})"
    recent = "(:since_s IS NULL OR monotonic_s >= :since_s)"
    stamp = "utc_s = monotonic_s + :offset_s, time_source = :source"
    first = """original_utc_s = coalesce(original_utc_s, utc_s),
        original_time_source = coalesce(original_time_source, time_source)"""
    database.execute(
        f"UPDATE captures SET {stamp}, {first} WHERE {of_boot('captures')} AND {doubted} AND {recent}", values
    )
    last = "last_utc_s = last_monotonic_s + :offset_s"
    database.execute(f"UPDATE runs SET {stamp}, {last} WHERE boot_id = :boot_id AND {doubted} AND {recent}", values)
    error = "(monotonic_s + :offset_s - utc_s)"
    days = f"{DAY_S} * round({error} / {DAY_S})"
    misdated = f"{days} != 0 AND abs({error} - {days}) < {SAME_TIME_OF_DAY_S}"
    for table, kind in STORED.items():
        # A receiver's own time of day is kept, but its date may have been a guess, or false.
        update, wrong = (f"utc_s = utc_s + {days}", misdated) if kind.table.on_receiver_clock else (stamp, doubted)
        database.execute(f"UPDATE {table} SET {update} WHERE {of_boot(table)} AND {wrong} AND {recent}", values)
