"""GPX 1.0 and 1.1, streamed, so that a long file needs no tree and a file cut short keeps its points."""

from pathlib import Path
from xml.parsers import expat

import numpy as np

from skyseam.base.errors import InputError
from skyseam.services.files.tables import Table
from skyseam.services.tracks.log import Choices, Log, settle_speed_unit
from skyseam.services.tracks.track import Track

CHUNK_BYTES = 1 << 20
_POINT_KINDS = ("trkpt", "rtept", "wpt")  # the first kind that has times is the track
_NUMBERS = {"ele": "alt_m", "speed": "speed_mps", "course": "course_deg", "hdop": "hdop", "sat": "satellites"}
_FIELDS = ("lat", "lon", "time", "fix", *_NUMBERS)
_CUT_SHORT = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
    )
}


def read_gpx(path: Path, choices: Choices) -> Log:
    points = _Points(path)
    notes = points.read()
    tables = list(points.tables.values())
    table = next((each for each in tables if any(each.text("time"))), tables[0])
    utc_s = table.times("time", choices.times)
    utc_s[[index for index, fix in enumerate(table.text("fix")) if fix == "none"]] = np.nan
    others = {name: table.numbers(tag) for tag, name in _NUMBERS.items()}
    track = Track.of(utc_s, table.numbers("lat"), table.numbers("lon"), **others)
    track, speed_notes = settle_speed_unit(track, points.presumed_speed_unit)
    return Log.of(track, "GPX", len(table), notes + speed_notes)


class _Points:
    """Each point's fields as text, whatever their namespace, so that those in extensions count too."""

    def __init__(self, path: Path) -> None:
        self.tables = {kind: Table(path, {name: [] for name in _FIELDS}, []) for kind in _POINT_KINDS}
        self.presumed_speed_unit: str | None = "m/s"  # the standard's, which not every logger keeps to
        self._path = path
        self._point: dict[str, str] = {}
        self._text: list[str] = []
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start_root
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text.append
        parser.EntityDeclHandler = self._refuse_entities

    def read(self) -> tuple[str, ...]:
        try:
            with self._path.open("rb") as file:
                chunk = file.read(CHUNK_BYTES).lstrip()
                while chunk:
                    self._parser.Parse(chunk.rstrip(b"\0"))  # a power cut can leave zeros at the end
                    chunk = file.read(CHUNK_BYTES)
            self._parser.Parse(b"", True)
        except InputError:
            raise
        except expat.ExpatError as error:
            if error.code in _CUT_SHORT:
                return (f"The file is cut short at line {error.lineno}. The points before that are kept",)
            raise InputError(f"{self._path}, line {error.lineno}: {expat.ErrorString(error.code)}") from None
        except (ValueError, LookupError) as error:
            raise InputError(f"{self._path}: {error}. Save it as UTF-8") from None
        return ()

    def _start_root(self, tag: str, attributes: dict[str, str]) -> None:
        if tag.rpartition(":")[2].lower() != "gpx":
            raise InputError(f"{self._path}: XML of the kind '{tag[:40]}', not GPX. GPSBabel can convert most such")
        self._parser.StartElementHandler = self._start

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._text.clear()
        if not attributes:
            return
        if tag.endswith(_POINT_KINDS):
            self._point = attributes
        elif tag == "gte:gps":  # an editor's extension, seen with km/h
            self._point.update(speed=attributes.get("speed", ""), course=attributes.get("azimuth", ""))
            self.presumed_speed_unit = None

    def _end(self, tag: str) -> None:
        if ":" in tag:
            tag = tag.rpartition(":")[2]
        if (table := self.tables.get(tag)) is not None:
            for name, cells in table.columns.items():
                cells.append(self._point.get(name, ""))
            table.lines.append(self._parser.CurrentLineNumber)
            self._point = {}
        elif tag not in self._point:
            self._point[tag] = "".join(self._text).strip()

    def _refuse_entities(self, *declaration: object) -> None:
        raise InputError(f"{self._path}: declares XML entities, which GPX has no use for")
