"""One conversation over a line. Output waits for a slow reader, is dropped for an absent one, and stops at Ctrl-C."""

import asyncio
import os
import signal
import sys
import termios
import textwrap
import threading
import tty
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from skyseam.base.errors import DeviceFault
from skyseam.base.text import printable
from skyseam.device.console.editor import LineEditor
from skyseam.device.console.reply import Question, Reply
from skyseam.device.console.shell import Shell
from skyseam.device.wording import WIDTH
from skyseam.drivers.protocols import Link
from skyseam.drivers.serial_link import SerialLink

BAUD = 115_200
PROMPT, ASKING = "skyseam> ", "Type yes to go on: "
BANNER = "skyseam console. Try: status, help"
WAITING_LINES = 32
UNSENT_BYTES = 2048
STALLED_S, POLL_S, REOPEN_S = 10.0, 0.02, 2.0
QUESTION_S = 60.0  # after this, whoever types is not answering it


def plain_lines(lines: Iterable[str]) -> Iterator[str]:
    """Printable ASCII, folded to the width."""
    for line in "\n".join(lines).split("\n"):
        line = printable(line).encode("ascii", "backslashreplace").decode()
        yield from [line] if len(line) <= WIDTH else textwrap.wrap(line, WIDTH, subsequent_indent="  ")


class Session:
    def __init__(self, link: Link, shell: Shell, can_end: bool = False) -> None:
        self._link, self._shell, self._can_end = link, shell, can_end
        self._lines: asyncio.Queue[str | None] = asyncio.Queue(WAITING_LINES)
        self._unsent = bytearray()
        self._has_output = asyncio.Event()
        self._command: asyncio.Task[None] | None = None
        self._question: tuple[Question, float] | None = None

    async def run(self) -> None:
        """Until the line fails, or, where it can end, until Ctrl-D or the end of the input."""
        self._send(f"\r\n{BANNER}\r\n{PROMPT}")
        tasks = [asyncio.create_task(job) for job in (self._read(), self._write(), self._obey())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
        finally:
            for task in filter(None, (*tasks, self._command)):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _read(self) -> None:
        editor = LineEditor()
        while True:
            for key in editor.feed(await self._link.read()):
                if key.interrupt:
                    self._interrupt()
                if len(self._unsent) < 2 * UNSENT_BYTES:
                    self._send(key.echo + PROMPT * key.interrupt)
                # A pipe can be made to wait. A serial line cannot, and what floods it is noise.
                if (key.line is not None or (key.end and self._can_end)) and (self._can_end or not self._lines.full()):
                    await self._lines.put(key.line)

    def _interrupt(self) -> None:
        self._unsent.clear()
        self._question = None
        while not self._lines.empty():
            self._lines.get_nowait()
        if self._command:
            self._command.cancel()

    async def _obey(self) -> None:
        while (line := await self._lines.get()) is not None:
            self._command = asyncio.create_task(self._answer(line))
            await asyncio.wait([self._command])
        self._send("\r\n")
        await self._drain(0)

    async def _answer(self, line: str) -> None:
        now_s = asyncio.get_running_loop().time()
        asked, self._question = self._question, None
        reply: Reply = [BANNER]
        if asked and line.strip().lower() in ("y", "yes"):
            reply = ["That question has expired. Nothing was changed."]
            if now_s - asked[1] < QUESTION_S:
                reply = await asyncio.to_thread(self._shell.carry_out, asked[0])
        elif asked:
            reply = ["Nothing was changed."]
        elif line.strip():
            reply = await asyncio.to_thread(self._shell.execute, line)
        for text in plain_lines([reply.text] if isinstance(reply, Question) else reply):
            if not await self._drain(UNSENT_BYTES):
                return
            self._send(text + "\r\n")
        if isinstance(reply, Question):
            self._question = reply, asyncio.get_running_loop().time()
        self._send(ASKING if self._question else PROMPT)

    def _send(self, text: str) -> None:
        self._unsent += text.encode("ascii")
        self._has_output.set()

    async def _drain(self, down_to_bytes: int) -> bool:
        """False if nobody is reading."""
        for _ in range(round(STALLED_S / POLL_S)):
            if len(self._unsent) <= down_to_bytes:
                return True
            await asyncio.sleep(0)
            if len(self._unsent) > down_to_bytes:
                await asyncio.sleep(POLL_S)
        self._unsent.clear()
        return False

    async def _write(self) -> None:
        while True:
            await self._has_output.wait()
            del self._unsent[: self._link.write(bytes(self._unsent))]
            if self._unsent:
                await asyncio.sleep(POLL_S)
            else:
                self._has_output.clear()


async def serve_port(port: str, shell: Shell) -> None:
    """Until SIGTERM. A port that is missing or pulled is opened again when it is back."""
    link, task, last_fault = SerialLink(port), asyncio.current_task(), ""
    assert task
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    with suppress(asyncio.CancelledError):
        while True:
            try:
                await link.open(BAUD)
                await Session(link, shell).run()
            except DeviceFault as fault:
                if str(fault) != last_fault:
                    print(last_fault := str(fault), file=sys.stderr)
            finally:
                link.close()
            await asyncio.sleep(REOPEN_S)


class Terminal:
    """Standard input and output as a `Link`. The end of the input reads as Ctrl-D."""

    async def open(self, baud: int) -> None:
        loop, self._typed = asyncio.get_running_loop(), asyncio.Queue[bytes](1)

        def pump() -> None:  # in a thread, since the input may be a plain file, which cannot be polled
            with suppress(OSError):
                while data := os.read(0, 4096):
                    asyncio.run_coroutine_threadsafe(self._typed.put(data), loop).result()
            asyncio.run_coroutine_threadsafe(self._typed.put(b"\x15\x04"), loop)

        threading.Thread(target=pump, daemon=True).start()

    async def read(self) -> bytes:
        return await self._typed.get()

    def write(self, data: bytes) -> int:
        return os.write(1, data)

    def close(self) -> None:
        """The process's own streams stay open."""


async def serve_terminal(shell: Shell) -> None:
    terminal = Terminal()
    with _raw_terminal():
        await terminal.open(BAUD)
        await Session(terminal, shell, can_end=True).run()


@contextmanager
def _raw_terminal() -> Iterator[None]:
    before = termios.tcgetattr(0) if os.isatty(0) else None
    try:
        if before:
            tty.setraw(0)
        yield
    finally:
        if before:
            termios.tcsetattr(0, termios.TCSADRAIN, before)
