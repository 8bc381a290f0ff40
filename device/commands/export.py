"""`skyseam export`."""

from pathlib import Path

import click

from skyseam.device.commands.common import EXISTING_FOLDER, NEW_FILE, Summary, command, group, progress
from skyseam.device.commands.options import edition_option
from skyseam.services.store import exports
from skyseam.services.store.reader import DataFolder

folder_argument = click.argument("folder", type=EXISTING_FOLDER)
out_option = click.option("--out", type=NEW_FILE, required=True, help="The file to write.")

TABLES = {
    "bearings": "The live bearings, on the outside receiver's clock.",
    "events": "Faults, marks and notes.",
    "glare": "The glare foreseen for each camera in flight.",
    "health": "Heat, voltage, free space and reception, once a minute.",
    "revisits": "Route mode's place look-ups and compass headings.",
    "trail": "Route mode's steering angles.",
}


def _table_command(table: str) -> click.Command:
    def export_table(folder: Path, out: Path) -> Summary:
        with DataFolder(folder) as data:
            return {"rows": exports.write_timed_table(data, table, out)}

    export_table.__doc__ = TABLES[table]
    return command(f"skyseam export {table} data --out {table}.csv", table)(folder_argument(out_option(export_table)))


@command("skyseam export skylines demo/station --out skylines.csv")
@folder_argument
@out_option
@edition_option
def skylines(folder: Path, out: Path, edition: str) -> Summary:
    """Elevation against azimuth, for every capture."""
    with DataFolder(folder, edition) as data:
        return {"rows": exports.write_skylines(progress(data.each_skyline(), "captures"), out)}


@command("skyseam export slots demo/station --out slots.csv")
@folder_argument
@out_option
def slots(folder: Path, out: Path) -> Summary:
    """What became of every slot: stored, or why not."""
    with DataFolder(folder) as data:
        return {"rows": exports.write_slots(data, out)}


@command("skyseam export map data --out map.npz", "map")
@folder_argument
@out_option
def place_map(folder: Path, out: Path) -> Summary:
    """The places that route mode has seen, as a map for `route.map`."""
    with DataFolder(folder) as data:
        return {"places": exports.write_map(data, out)}


export = group(
    "export",
    "Write what a data folder holds as CSV.",
    "skyseam export bearings demo/flight --out bearings.csv",
    [skylines, slots, place_map, *map(_table_command, TABLES)],
)
