"""`skyseam export`."""

from pathlib import Path

import click

from skyseam.base.errors import InputError
from skyseam.base.messages import STORED, Bearing, Stored
from skyseam.device.commands.common import EXISTING_FOLDER, NEW_FILE, Summary, command, group, progress
from skyseam.device.commands.options import edition_option
from skyseam.services.store import StoredFolder, exports, is_offsite_copy

LIGHT_COPY = "The link's copy may list only one of a station's bearings in 60. `skyseam collect` makes a whole one."

folder_argument = click.argument("folder", type=EXISTING_FOLDER)
out_option = click.option("--out", type=NEW_FILE, required=True, help="The file to write.")


def _table_command(kind: type[Stored]) -> click.Command:
    def export_table(folder: Path, out: Path) -> Summary:
        with StoredFolder(folder) as data:
            rows = exports.write_timed_table(data, kind, out)
        return {"rows": rows, "notes": [LIGHT_COPY] if kind is Bearing and is_offsite_copy(folder) else []}

    export_table.__doc__, name = kind.table.summary, kind.table.name
    return command(f"skyseam export {name} data --out {name}.csv", name)(folder_argument(out_option(export_table)))


@command("skyseam export skylines demo/station --out skylines.csv")
@folder_argument
@out_option
@edition_option
def skylines(folder: Path, out: Path, edition: str) -> Summary:
    """Elevation against azimuth, for every capture."""
    with StoredFolder(folder, edition) as data:
        return {"rows": exports.write_skylines(progress(data.each_skyline(), "captures"), out)}


@command("skyseam export slots demo/station --out slots.csv")
@folder_argument
@out_option
def slots(folder: Path, out: Path) -> Summary:
    """What became of every slot: stored, or why not."""
    with StoredFolder(folder) as data:
        return {"rows": exports.write_slots(data, out)}


@command("skyseam export map data --out map.npz", "map")
@folder_argument
@click.option("--out", type=NEW_FILE.of(".npz"), required=True, help="The map to write.")
def place_map(folder: Path, out: Path) -> Summary:
    """The places that route mode has seen, as a map for `route.map`."""
    from skyseam.services.places import RouteRecogniser

    with StoredFolder(folder) as data:
        places = RouteRecogniser.restored(data.place_records()).map
    if not len(places):
        raise InputError(f"{folder} holds no places. Only route mode records them")
    places.save(out)
    return {"places": len(places)}


export = group(
    "export",
    "Write what a data folder holds as CSV.",
    "skyseam export bearings demo/flight --out bearings.csv",
    [skylines, slots, place_map, *map(_table_command, STORED.values())],
)
