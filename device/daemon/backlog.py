"""Records that have not reached the disk yet. While the disk is away they wait here, within fixed bounds."""

from collections import deque
from collections.abc import Iterable

from skyseam.services.store.records import ClockCorrection, NewFile, Received, Record, Row

MOST_NMEA_BYTES = 8 * 2**20  # for each receiver: about five hours
MOST_STREAMED_ROWS = 10_000
MOST_OTHER_RECORDS = 2_000  # a week of a station's slots
STREAMED = ("bearings", "glare", "trail", "health")


class Backlog:
    """Kinds are bounded apart, so that a flood of bearings cannot push out a skyline."""

    def __init__(self) -> None:
        self.dropped = 0
        self._nmea: dict[str, tuple[bytearray, float]] = {}
        self._events: dict[int, Row] = {}
        self._streamed: deque[Record] = deque(maxlen=MOST_STREAMED_ROWS)
        self._other: deque[Record] = deque(maxlen=MOST_OTHER_RECORDS)
        self._files: dict[str, NewFile] = {}
        self._corrections: deque[ClockCorrection] = deque(maxlen=100)

    def add(self, record: Record) -> None:
        match record:
            case Received(role, data, monotonic_s):
                held = self._nmea[role][0] if role in self._nmea else bytearray()
                held += data
                if len(held) > MOST_NMEA_BYTES:
                    del held[:-MOST_NMEA_BYTES]
                    self.dropped += 1
                self._nmea[role] = held, monotonic_s
            case Row("events", _, values):
                self._events[values["number"]] = record
                if len(self._events) > MOST_OTHER_RECORDS:
                    del self._events[next(iter(self._events))]
                    self.dropped += 1
            case NewFile(path):
                self._files[path] = record
            case ClockCorrection():
                self._corrections.append(record)
            case _:
                queue = self._streamed if isinstance(record, Row) and record.table in STREAMED else self._other
                self.dropped += len(queue) == queue.maxlen
                queue.append(record)

    def take(self) -> list[Record]:
        """Everything, with clock corrections after the records that they correct."""
        records: list[Record] = [Received(role, bytes(data), at_s) for role, (data, at_s) in self._nmea.items()]
        records += [*self._files.values(), *self._streamed, *self._other, *self._events.values(), *self._corrections]
        for held in (self._nmea, self._files, self._streamed, self._other, self._events, self._corrections):
            held.clear()
        return records

    def put_back(self, records: Iterable[Record]) -> None:
        for record in (*records, *self.take()):
            self.add(record)
