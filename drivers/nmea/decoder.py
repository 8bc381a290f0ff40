"""Merging a receiver's sentences into one fix an epoch, as the bytes arrive."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass

import pynmea2

from skyseam.base.arrays import Array
from skyseam.base.fix import Fix
from skyseam.base.units import DAY_S
from skyseam.drivers.nmea.dates import Calendar
from skyseam.drivers.nmea.framer import Framer
from skyseam.drivers.nmea.sentences import ABSENT_FIELDS, DEMO, ESTIMATE, FIX, KINDS, NO_FIX, Reading
from skyseam.drivers.nmea.ubx import UbxReader

SAME_EPOCH_S = 0.012  # one epoch's sentences may round its time to different numbers of decimals
_BY_PRECISION = ("GGA", "GNS", "PVT", "RMC", "GLL", "VTG", "RELPOS", "ATT", "THS", "HDT")


@dataclass
class Reception:
    """A receiver's counts of sentences and fixes, and its present state."""

    good_sentences: int = 0
    bad_sentences: int = 0
    fixes: int = 0
    satellites: int | None = None
    has_fix: bool = False
    demo_mode: bool = False


class _Epoch:
    __slots__ = ("emitted", "readings", "status_bits", "time_of_day_s")

    def __init__(self, time_of_day_s: float) -> None:
        self.time_of_day_s = time_of_day_s
        self.readings: dict[str, Reading] = {}
        self.status_bits = 0
        self.emitted = False

    def add(self, name: str, reading: Reading) -> None:
        """A receiver may repeat a sentence for each constellation, not all of which have a fix."""
        self.status_bits |= reading.status
        if self.readings.setdefault(name, reading).status == NO_FIX:
            self.readings[name] = reading

    def is_at(self, reading: Reading) -> bool:
        return reading.time_of_day_s is not None and abs(reading.time_of_day_s - self.time_of_day_s) <= SAME_EPOCH_S

    def is_fix(self) -> bool:
        if self.status_bits == FIX or self.status_bits == ESTIMATE:
            return True
        void = "RMC" in self.readings and self.readings["RMC"].status == NO_FIX
        return self.status_bits & (FIX | DEMO) == FIX and not void

    def merged(self) -> Reading:
        """The most precise position, with what the other sentences add."""
        best = None
        for reading in map(self.readings.get, _BY_PRECISION):
            if reading is None or reading.status == NO_FIX:
                continue
            best = best or reading
            best.day = best.day or reading.day
            if best.speed_mps is None:
                best.speed_mps, best.course_deg = reading.speed_mps, reading.course_deg
            if best.heading_deg is None:
                best.heading_deg = reading.heading_deg
            if best.pitch_deg is None:
                best.pitch_deg, best.roll_deg = reading.pitch_deg, reading.roll_deg
        assert best is not None
        return best


class Decoder:
    """One receiver's bytes in, its fixes out.

    `near_utc_s` is a rough present time. It undoes week rollovers, and stands in for the date until one comes.
    A `live` decoder gives a fix as soon as the epoch has the sentences that this receiver usually sends; otherwise
    it waits for the next epoch, or for `flush`.
    """

    def __init__(self, near_utc_s: float | None = None, live: bool = True) -> None:
        self.reception = Reception()
        self._live = live
        self._framer = Framer()
        self._calendar = Calendar(near_utc_s)
        self._epoch: _Epoch | None = None
        self._recent_kinds: deque[Iterable[str]] = deque(maxlen=3)
        self._sends_checksums = self.sends_ubx = False
        self._revisions: deque[tuple[int, float]] = deque(maxlen=8)  # fixes given so far, and their error
        self._ready: list[Fix] = []
        self._ubx = UbxReader()
        self._early: dict[str, Reading] = {}  # attitudes that came before their epoch's position

    @property
    def dated(self) -> bool:
        return self._calendar.dated

    @property
    def unrolled(self) -> bool:
        """Whether a date was moved on by whole week rollovers."""
        return self._calendar.unrolled

    def feed(self, data: bytes) -> list[Fix]:
        sentences = self._framer.feed(data)
        good = sum(map(self._take, sentences))
        self.reception.good_sentences += good
        self.reception.bad_sentences += len(sentences) - good
        if good and self._live and self._epoch and not self._epoch.emitted and self._is_complete(self._epoch):
            self._emit(self._epoch)
        return self._collect()

    def flush(self) -> list[Fix]:
        """The last fix of a log."""
        self._close_epoch()
        return self._collect()

    def redate(self, utc_s: Array) -> Array:
        """The times of all the fixes given so far, with the early ones put right by a date that came later."""
        utc_s = utc_s.copy()
        for count, error_s in self._revisions:
            utc_s[:count] += error_s
        return utc_s

    def _collect(self) -> list[Fix]:
        fixes, self._ready = self._ready, []
        return fixes

    def _take(self, sentence: str) -> bool:
        """Returns whether the sentence is a good one."""
        if sentence[0] != "$":
            self._take_ubx(*self._ubx.read(sentence))
            return True
        body, _, checksum = sentence[1:].partition("*")
        if not checksum and sentence[-1] not in "\r\n":  # torn, which pynmea2 would accept
            return False
        name = sentence[3:6]
        if name not in KINDS or sentence[1] == "P" or sentence[6:7] != ",":
            # Not parsed, since pynmea2 raises on unknown types and on short proprietary sentences.
            return not checksum or int(checksum, 16) == pynmea2.NMEASentence.checksum(body)
        try:
            kind, fields = KINDS[name], pynmea2.parse(sentence.rstrip()).data
        except pynmea2.ParseError:
            return False
        if checksum:
            self._sends_checksums = True
        elif self._sends_checksums or len(fields) < kind.fields_when_whole:
            return False
        reading = kind.convert(kind.pick(fields + ABSENT_FIELDS))
        if name == "ZDA":
            self._take_date(reading)
        else:
            self._merge(name, reading)
        return True

    def _take_ubx(self, name: str, reading: Reading) -> None:
        if reading.status:
            self.sends_ubx = True
            self._merge(name, reading)
        elif self._epoch and self._epoch.is_at(reading):
            self._epoch.add(name, reading)
        else:
            self._early[name] = reading

    def _take_date(self, reading: Reading) -> None:
        """ZDA says nothing of its own validity, and may name the coming second, so it is no part of an epoch."""
        if self._epoch and self._epoch.is_fix() and reading.day is not None and reading.time_of_day_s is not None:
            self._utc_s(reading.time_of_day_s, reading.day)

    def _merge(self, name: str, reading: Reading) -> None:
        if reading.status:
            if reading.status != DEMO and (reading.position is None or reading.time_of_day_s is None):
                reading.status = NO_FIX
            if reading.time_of_day_s is None:
                if name != "GLL" or reading.position is None:  # the oldest GLL has a position and no time
                    self._close_epoch()
                    self._report([reading], False, reading.status)
                return
            if self._epoch is None or abs(reading.time_of_day_s - self._epoch.time_of_day_s) > SAME_EPOCH_S:
                self._close_epoch()
                self._epoch = _Epoch(reading.time_of_day_s)
                if self._early:
                    self._epoch.readings = {key: each for key, each in self._early.items() if self._epoch.is_at(each)}
        if self._epoch:
            self._epoch.add(name, reading)

    def _is_complete(self, epoch: _Epoch) -> bool:
        if not self._recent_kinds:
            return "RMC" in epoch.readings or "PVT" in epoch.readings
        seen = Counter(name for kinds in self._recent_kinds for name in kinds)
        return all(name in epoch.readings for name, count in seen.items() if 2 * count > len(self._recent_kinds))

    def _close_epoch(self) -> None:
        if self._epoch:
            self._recent_kinds.append(self._epoch.readings)
            if not self._epoch.emitted:
                self._emit(self._epoch)
        self._epoch = None

    def _emit(self, epoch: _Epoch) -> None:
        epoch.emitted = epoch.is_fix()
        satellites = self._report(epoch.readings.values(), epoch.emitted, epoch.status_bits)
        if not epoch.emitted or epoch.time_of_day_s >= DAY_S:  # Unix time has no room for a leap second
            return
        best = epoch.merged()
        assert best.position is not None
        utc_s = self._utc_s(epoch.time_of_day_s, best.day)
        lat, lon = best.position
        self._ready.append(
            Fix(
                utc_s,
                lat,
                lon,
                best.alt_m,
                best.speed_mps,
                best.course_deg,
                best.heading_deg,
                best.hdop,
                satellites,
                self._calendar.dated,
                best.pitch_deg,
                best.roll_deg,
            )
        )
        self.reception.fixes += 1

    def _report(self, readings: Iterable[Reading], has_fix: bool, status_bits: int) -> int | None:
        """Returns the satellites in use: the highest count, since GGA may give those of GPS alone."""
        self.reception.has_fix, self.reception.demo_mode = has_fix, bool(status_bits & DEMO)
        most = None
        for reading in readings:
            if reading.satellites is not None and (most is None or reading.satellites > most):
                most = self.reception.satellites = int(reading.satellites)
        return most

    def _utc_s(self, time_of_day_s: float, day: int | None) -> float:
        revised_s = self._calendar.revised_s
        utc_s = self._calendar.utc_s(time_of_day_s, day)
        if self._calendar.revised_s != revised_s:
            self._revisions.append((self.reception.fixes, self._calendar.revised_s - revised_s))
        return utc_s
