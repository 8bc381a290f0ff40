"""Reading and writing GPX 1.0 and 1.1.

Both are streamed, so a long file needs no tree and one that was cut short keeps its points. gpxpy refuses such a file,
and leaves out the extension elements of version 1.0.
"""

from collections.abc import Iterable, Iterator, Mapping
from html import escape
from pathlib import Path
from xml.parsers import expat

from skyseam.base.errors import InputError
from skyseam.services.files.tables import Table
from skyseam.services.files.text import open_text

CHUNK_CHARACTERS = 1 << 20
_POINT_KINDS = ("trkpt", "rtept", "wpt")
_LINE_KINDS = {"trkseg": "trkpt", "rte": "rtept"}
_CUT_SHORT = (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN)


class GpxFile:
    """The named fields of every point, as text. Namespaces are ignored, so that fields in extensions count too."""

    def __init__(self, path: Path, fields: tuple[str, ...]) -> None:
        self.points = {kind: Table(path, {name: [] for name in fields}, []) for kind in _POINT_KINDS}
        self.line_ends: dict[str, list[int]] = {kind: [] for kind in _LINE_KINDS.values()}  # as rows of `points`
        self.line_names: dict[str, list[str]] = {kind: [] for kind in _LINE_KINDS.values()}
        self.cut_short_at_line: int | None = None
        self.has_standard_speeds = True
        self._path = path
        self._point: dict[str, str] = {}
        self._line_name = ""
        self._text: list[str] = []
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start_root
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text.append
        parser.EntityDeclHandler = self._refuse_entities
        try:
            with open_text(path) as file:
                chunk = file.read(CHUNK_CHARACTERS).lstrip()
                while chunk:
                    parser.Parse(chunk.rstrip("\0"))  # a power cut can leave zeros at the end
                    chunk = file.read(CHUNK_CHARACTERS)
            parser.Parse("", True)
        except expat.ExpatError as error:
            if (reason := expat.ErrorString(error.code)) not in _CUT_SHORT:
                raise InputError(f"{path}, line {error.lineno}: {reason}") from None
            self.cut_short_at_line = error.lineno

    def _start_root(self, tag: str, attributes: dict[str, str]) -> None:
        if tag.rpartition(":")[2].lower() != "gpx":
            raise InputError(f"{self._path}: XML of the kind '{tag[:40]}', not GPX. GPSBabel can convert most such")
        self._parser.StartElementHandler = self._start

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._text.clear()
        if not attributes:
            if tag.endswith(("rte", "trk")):
                self._point, self._line_name = {}, ""
            return
        if tag.endswith(_POINT_KINDS):
            if self._point:  # what stood between the line's start and its first point
                self._line_name = self._point.get("name", self._line_name)
            self._point = attributes
        elif tag == "gte:gps":  # an editor's extension, seen with km/h
            self._point.update(speed=attributes.get("speed", ""), course=attributes.get("azimuth", ""))
            self.has_standard_speeds = False

    def _end(self, tag: str) -> None:
        if ":" in tag:
            tag = tag.rpartition(":")[2]
        if (table := self.points.get(tag)) is not None:
            for name, cells in table.columns.items():
                cells.append(self._point.get(name, ""))
            table.lines.append(self._parser.CurrentLineNumber)
            self._point = {}
        elif kind := _LINE_KINDS.get(tag):
            self.line_ends[kind].append(len(self.points[kind]))
            self.line_names[kind].append(self._line_name)
        elif tag not in self._point:
            self._point[tag] = "".join(self._text).strip()

    def _refuse_entities(self, *declaration: object) -> None:
        raise InputError(f"{self._path}: declares XML entities, which GPX has no use for")


def document(version: str, body: Iterable[str]) -> Iterator[str]:
    """The pieces of a file. Elements of our own have the prefix `skyseam:`."""
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n<gpx version="{version}" creator="skyseam"'
    yield f' xmlns="http://www.topografix.com/GPX/{version.replace(".", "/")}"'
    yield ' xmlns:skyseam="urn:skyseam:bearings:1">\n'
    yield from body
    yield "</gpx>\n"


def point(kind: str, lat: float, lon: float, fields: Mapping[str, object]) -> str:
    """`fields` must be in the order that the GPX schema gives."""
    children = "".join(f"<{tag}>{xml_text(value)}</{tag}>" for tag, value in fields.items())
    return f'<{kind} lat="{lat:.8f}" lon="{lon:.8f}">{children}</{kind}>\n'


def xml_text(value: object) -> object:
    return escape(value, quote=False) if isinstance(value, str) else value
