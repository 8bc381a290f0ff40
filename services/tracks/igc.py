"""IGC flight logs: the fixed-width B records, dated by the HFDTE header and extended as the I record says."""

import re
from datetime import date, datetime
from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.base.units import DAY_S
from skyseam.services.tracks.log import Choices, Log, ascii_chunks, midnight_s, past_midnights
from skyseam.services.tracks.track import Track

_FIX = re.compile(rb"^B\d{13}[NS]\d{8}[EW][AV][-\d]{10}[^\n]{0,64}", re.MULTILINE)
_DATE = re.compile(rb"^H[FOPS]DTE[A-Z: ]*(\d{6})", re.MULTILINE | re.IGNORECASE)
_EXTENSIONS = re.compile(rb"^I\d\d((?:\d{4}[A-Z0-9]{3})+)", re.MULTILINE)


def read_igc(path: Path, choices: Choices) -> Log:
    text = b"".join(ascii_chunks(path)).replace(b"\r", b"\n")
    if not (found := _FIX.findall(text)):
        return Log(Track.joined([]), "IGC", text.count(b"\nB"))
    records = _Records(found, text)
    time_of_day_s = 3600 * records.number(1, 3) + 60 * records.number(3, 5) + records.number(5, 7)
    # V marks a fix in two dimensions or none at all, and loggers then repeat the last position.
    usable = records.has(24, b"A") & (time_of_day_s <= DAY_S)
    utc_s = np.full(len(found), np.nan)
    utc_s[usable] = midnight_s(_day(path, text, choices)) + past_midnights(time_of_day_s[usable])
    lat = records.number(7, 9) + (records.number(9, 14) + records.fraction(b"LAD")) / 60_000
    lon = records.number(15, 18) + (records.number(18, 23) + records.fraction(b"LOD")) / 60_000
    alt_m = np.where(records.has(30, b"-"), -records.number(31, 35), records.number(30, 35))
    track = Track.of(
        utc_s + records.fraction(b"TDS"),
        np.where(records.has(14, b"S"), -lat, lat),
        np.where(records.has(23, b"W"), -lon, lon),
        alt_m=alt_m if alt_m.any() else np.full_like(alt_m, np.nan),  # all zeros: a logger with no GPS altitude
        satellites=records.extension(b"SIU"),
    )
    return Log.of(track, "IGC", text.count(b"\nB"))


def _day(path: Path, text: bytes, choices: Choices) -> date:
    header = _DATE.search(text)
    try:
        return choices.day or datetime.strptime((header[1].decode() if header else "") + "Z", "%d%m%y%z").date()
    except ValueError:
        remedy = "Convert it with: skyseam track --date 2026-06-21"
        raise InputError(f"{path}: no HFDTE line gives a valid date. {remedy}") from None


class _Records:
    """B records as a grid of characters."""

    def __init__(self, lines: list[bytes], text: bytes) -> None:
        self._grid = np.array(lines).view(np.uint8).reshape(len(lines), -1)
        declared = _EXTENSIONS.search(text)
        fields = re.findall(rb"(\d\d)(\d\d)(...)", declared[1] if declared else b"")
        spans = {code: (int(first) - 1, int(last)) for first, last, code in fields}
        self._spans = {code: span for code, span in spans.items() if 0 <= span[0] < span[1] <= self._grid.shape[1]}

    def has(self, column: int, character: bytes) -> Array:
        return np.asarray(self._grid[:, column] == ord(character))

    def number(self, start: int, stop: int) -> Array:
        """NaN where those columns are not all digits."""
        digits = self._grid[:, start:stop] - np.uint8(ord("0"))
        return np.where((digits < 10).all(axis=1), digits @ 10.0 ** np.arange(stop - start)[::-1], np.nan)

    def extension(self, code: bytes) -> Array:
        return self.number(*self._spans[code]) if code in self._spans else np.full(len(self._grid), np.nan)

    def fraction(self, code: bytes) -> Array:
        """An extension that holds further decimal places; zero without it."""
        start, stop = self._spans.get(code, (0, 0))
        return np.asarray(np.nan_to_num(self.extension(code)) / 10.0 ** (stop - start))
