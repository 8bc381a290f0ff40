"""Bytes from a terminal to lines: any line ending, backspace, history, and no harm from noise."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

LONGEST_LINE = 240
HISTORY_LINES = 30
CTRL_C, CTRL_D, CTRL_U, ESCAPE = 0x03, 0x04, 0x15, 0x1B
RUB_OUT = "\b \b"


@dataclass(frozen=True)
class Key:
    """What a byte comes to: something to echo, and perhaps a finished line or a signal."""

    echo: str = ""
    line: str | None = None
    interrupt: bool = False
    end: bool = False


class LineEditor:
    def __init__(self) -> None:
        self._typed = ""
        self._history: deque[str] = deque(maxlen=HISTORY_LINES)
        self._steps_back = 0
        self._sequence = b""  # an escape sequence under way
        self._previous = 0

    def feed(self, data: bytes) -> Iterator[Key]:
        for byte in data:
            previous, self._previous = self._previous, byte
            if self._sequence and self._continues_sequence(byte):
                yield self._sequence_key(byte)
            elif not (byte == ord("\n") and previous == ord("\r")):
                self._sequence = b""
                yield self._key(byte)

    def _key(self, byte: int) -> Key:
        if byte in b"\r\n":
            line, self._typed, self._steps_back = self._typed, "", 0
            if line.strip() and line not in self._history and line not in ("y", "yes", "n", "no"):
                self._history.append(line)
            return Key("\r\n", line=line)
        if byte == CTRL_C:
            self._typed, self._steps_back = "", 0
            return Key("^C\r\n", interrupt=True)
        if byte in b"\b\x7f":
            return self._replace(self._typed[:-1])
        if byte == CTRL_U:
            return self._replace("")
        if byte == ESCAPE:
            self._sequence = bytes([byte])
        elif 0x20 <= byte < 0x7F and len(self._typed) < LONGEST_LINE:
            return self._replace(self._typed + chr(byte))
        return Key(end=byte == CTRL_D and not self._typed)

    def _continues_sequence(self, byte: int) -> bool:
        return byte in b"[O" if len(self._sequence) == 1 else 0x20 <= byte < 0x7F and len(self._sequence) < 8

    def _sequence_key(self, byte: int) -> Key:
        self._sequence += bytes([byte])
        if len(self._sequence) == 2 or byte < 0x40:
            return Key()
        self._sequence = b""
        if byte not in b"AB":
            return Key()
        self._steps_back = min(max(self._steps_back + (1 if byte == ord("A") else -1), 0), len(self._history))
        return self._replace(self._history[-self._steps_back] if self._steps_back else "")

    def _replace(self, text: str) -> Key:
        shorter = min(self._typed, text, key=len)
        kept = len(shorter) if self._typed.startswith(shorter) and text.startswith(shorter) else 0
        echo = RUB_OUT * (len(self._typed) - kept) + text[kept:]
        self._typed = text
        return Key(echo)
