"""Records that have not reached the disk yet. While the disk is away they wait here, within fixed bounds."""

from collections import deque
from collections.abc import Iterable

from skyseam.base.messages import Stored
from skyseam.services.store import ClockChange, NewFile, Received, Record

MOST_NMEA_BYTES = 8 * 2**20  # for each receiver: about five hours
MOST_FREQUENT_ROWS = 10_000
MOST_OTHER_RECORDS = 2_000  # a week of a station's slots


class Backlog:
    """Kinds are bounded apart, so that a flood of bearings cannot push out a skyline."""

    def __init__(self) -> None:
        self.dropped = 0
        self._nmea: dict[str, tuple[bytearray, float]] = {}
        self._keyed: dict[tuple[str, object], Stored] = {}
        self._frequent: deque[Record] = deque(maxlen=MOST_FREQUENT_ROWS)
        self._other: deque[Record] = deque(maxlen=MOST_OTHER_RECORDS)
        self._files: dict[str, NewFile] = {}
        self._corrections: deque[ClockChange] = deque(maxlen=100)

    def add(self, record: Record) -> None:
        match record:
            case Received(role, data, monotonic_s):
                held = self._nmea[role][0] if role in self._nmea else bytearray()
                held += data
                if len(held) > MOST_NMEA_BYTES:
                    del held[:-MOST_NMEA_BYTES]
                    self.dropped += 1
                self._nmea[role] = held, monotonic_s
            case Stored() if record.table.key:
                self._keyed[record.table.name, getattr(record, record.table.key)] = record
                if len(self._keyed) > MOST_OTHER_RECORDS:
                    del self._keyed[next(iter(self._keyed))]
                    self.dropped += 1
            case NewFile(path):
                self._files[path] = record
            case ClockChange():
                self._corrections.append(record)
            case _:
                queue = self._frequent if isinstance(record, Stored) and record.table.is_frequent else self._other
                if len(queue) == queue.maxlen:
                    self.dropped += 1
                queue.append(record)

    def take(self) -> list[Record]:
        """Everything, with clock corrections after the records that they correct."""
        records: list[Record] = [Received(role, bytes(data), at_s) for role, (data, at_s) in self._nmea.items()]
        records += [*self._files.values(), *self._frequent, *self._other, *self._keyed.values(), *self._corrections]
        for held in (self._nmea, self._files, self._frequent, self._other, self._keyed, self._corrections):
            held.clear()
        return records

    def put_back(self, records: Iterable[Record]) -> None:
        for record in (*records, *self.take()):
            self.add(record)
