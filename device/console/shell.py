"""The console's commands. Typed words only ever select among these: nothing is run, and no path is taken."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from skyseam.base.errors import InputError, SkyseamError, describe
from skyseam.base.messages import Event
from skyseam.device import control, requests, wording
from skyseam.device.assembly import local_board
from skyseam.device.config.load import load_config
from skyseam.device.config.locate import SYSTEM_DATA, data_folder, read_config_text
from skyseam.device.console import drawing
from skyseam.device.console.bundle import bundle_lines
from skyseam.device.console.reply import Question, Reply, Usage
from skyseam.device.console.settings import config_command
from skyseam.device.control import CAMERA_S
from skyseam.device.preflight import check_running
from skyseam.device.status import Status, gather_status, problem
from skyseam.device.verdicts import verdict_lines
from skyseam.drivers.board import PiBoard
from skyseam.services.store import last_rows, last_skyline, reading, recent_events

HELP = {
    "status": ("", "problems first, each with its remedy"),
    "check": ("", "go or no-go"),
    "events": ("[COUNT]", "what has happened lately"),
    "gps": ("[outside|inside]", "satellites, checksum rate and raw tail"),
    "camera": ("uv|green|forward", "take a test bracket"),
    "skyline": ("", "draw the last skyline"),
    "bearing": ("", "course, heading, glare, places and trail"),
    "capture": ("[now]", "take and store a capture"),
    "mark": ("[TEXT]", "note this moment in the record"),
    "pause": ("[MINUTES]", "no captures for a while (30 minutes)"),
    "resume": ("", "end a pause"),
    "time": ("[2026-06-21T12:00:00]", "show UTC, or set it while there is no fix"),
    "restart": ("DEVICE|daemon", "uv, green, forward, outside or inside"),
    "config": ("get [KEY] | set KEY VALUE | unset KEY | check | rollback | drop LINE", ""),
    "bundle": ("", "a support bundle, in base64"),
    "help": ("", "this list. Ctrl-C stops any output"),
}
MOST_EVENTS = 500
TAIL_LINES = 6
EARLIEST, LATEST = datetime(2020, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)


class Shell:
    def __init__(self, data: Path | None, config: Path | None, board: PiBoard | None = None) -> None:
        self._data, self._config, self._board = data, config, board or local_board()
        self._last_folder = data or SYSTEM_DATA

    def execute(self, line: str) -> Reply:
        name, _, words = line.strip().partition(" ")
        if (name := name.lower()) not in HELP:
            return [f"No such command: {name[:30]}. Try: help"]
        try:
            if words.strip() and not HELP[name][0]:
                raise Usage
            reply: Reply = getattr(self, f"do_{name}")(words.strip())
        except Usage:
            return [f"Usage: {name} {HELP[name][0]}"]
        except Exception as error:
            return [f"Error: {describe(error)}"]
        return reply

    def carry_out(self, question: Question) -> list[str]:
        try:
            question.change()
        except Exception as error:
            return [f"Error: {describe(error)}"]
        return [question.done]

    def do_help(self, words: str) -> Reply:
        return [f"{f'{name} {takes}':28} {does}".rstrip() for name, (takes, does) in HELP.items()]

    def do_status(self, words: str) -> Reply:
        status = self._status()
        board = wording.labelled("board", wording.board_summary(self._board.health()))
        return [*wording.status_lines(status), *(() if status.live else board)]

    def do_check(self, words: str) -> Reply:
        checks = asyncio.run(check_running(self._folder(), 5, self._config_problems()))
        return list(verdict_lines(checks))

    def do_events(self, words: str) -> Reply:
        if words and not words.isdecimal():
            raise Usage
        return [line for event in self._events(int(words or 15)) for line in wording.event_lines(event)] or ["None."]

    def do_gps(self, words: str) -> Reply:
        status, lines = self._ask(requests.GetStatus()), []
        if words and words not in status.receivers:
            raise Usage
        faults = {each.part: each for each in status.problems}
        for role, receiver in status.receivers.items():
            if words in ("", role):
                good, bad = receiver.good_sentences, receiver.bad_sentences
                lines += wording.labelled(role, f"{receiver.port}: {wording.receiver_summary(receiver)}")
                lines += wording.labelled("", f"{good} good sentences, {bad} bad ({bad / max(good + bad, 1):.1%})")
                if role in faults:
                    lines += wording.labelled("PROBLEM", f"{faults[role].message} -> {faults[role].remedy}")
                tail = receiver.tail.replace("\r\n", "\n").strip("\n").split("\n")[-TAIL_LINES:]
                lines += [ascii(line)[1:-1][: 2 * wording.WIDTH - 2] for line in tail]
        apart, offset = (
            wording.figure(status.separation_m, unit=" m"),
            wording.figure(status.offset_s, "+.2f", " s"),
        )
        return [*lines, f"apart: {apart}; inside clock minus outside: {offset}"]

    def do_camera(self, words: str) -> Reply:
        if not words:
            raise Usage
        return list(drawing.bracket_lines(self._ask(requests.CheckCamera(words), CAMERA_S)))

    def do_skyline(self, words: str) -> Reply:
        capture = None
        with suppress(SkyseamError):  # the daemon has it even while the disk is away
            capture = self._ask(requests.GetSkyline())
        if not capture:
            with reading(self._folder()) as database:
                capture = last_skyline(database)
        if not (capture and capture.skyline):
            return ["No skyline yet. Try: capture now"]
        return list(drawing.skyline_lines(capture.skyline, capture.utc_s))

    def do_bearing(self, words: str) -> Reply:
        return list(wording.motion_lines(self._ask(requests.GetStatus())))

    def do_capture(self, words: str) -> Reply:
        if words not in ("", "now"):
            raise Usage
        capture = self._ask(requests.TakeCapture(), CAMERA_S)
        flags = capture.skyline.flags.split() if capture.skyline else ()
        return [self._flush(), *filter(None, [capture.note]), *(f"doubtful: {flag}" for flag in flags)]

    def do_mark(self, words: str) -> Reply:
        self._ask(requests.Mark(words))
        return [self._flush()]

    def do_pause(self, words: str) -> Reply:
        if words and not words.isdecimal():
            raise Usage
        minutes = int(words or 30)
        return Question(f"Take no captures for {minutes} minutes?", partial(self._ask, requests.Pause(minutes)))

    def do_resume(self, words: str) -> Reply:
        return Question("Resume captures?", partial(self._ask, requests.Pause(0)))

    def do_time(self, words: str) -> Reply:
        if not words:
            status = self._ask(requests.GetStatus())
            return [f"{wording.when(status.utc_s)} from {status.time_source}"]
        try:
            given = datetime.fromisoformat(words.upper())
        except ValueError:
            raise Usage from None
        if not EARLIEST <= (given := given if given.tzinfo else given.replace(tzinfo=UTC)) < LATEST:
            raise InputError(f"the year should be from {EARLIEST.year} to {LATEST.year}")
        question = f"Set the time to {wording.when(given.timestamp())}, as of your answer?"
        return Question(question, partial(self._ask, requests.SetTime(given.timestamp())))

    def do_restart(self, words: str) -> Reply:
        if words == "daemon":
            return Question("Restart the daemon?", self._board.restart_daemon, "Restarting. In a minute, try: status")
        if words not in ("uv", "green", "forward", "outside", "inside"):
            raise Usage
        return Question(f"Restart {words}?", partial(self._ask, requests.Restart(words), CAMERA_S))

    def do_config(self, words: str) -> Reply:
        return config_command(self._config, words)

    def do_bundle(self, words: str) -> Reply:
        events = msgspec.to_builtins(self._events(MOST_EVENTS))
        parts: dict[str, Any] = {"status.json": self._status().plain(), "events.json": events}
        with suppress(SkyseamError, OSError):
            parts |= {"config.toml": read_config_text(self._config)} if self._config else {}
        with suppress(SkyseamError, OSError), reading(self._folder()) as database:
            parts |= {f"{table}.json": last_rows(database, table, 60) for table in ("runs", "health")}
        return bundle_lines(parts)

    def _folder(self) -> Path:
        """While the config is broken, the folder that it last named."""
        with suppress(SkyseamError, OSError):
            self._last_folder = data_folder(self._data, self._config)
        return self._last_folder

    def _ask(self, request: requests.Request[requests.Answer], timeout_s: float = control.ANSWER_S) -> requests.Answer:
        return control.ask(self._folder(), request, timeout_s)

    def _flush(self) -> str:
        return "Stored." if self._ask(requests.Flush(), CAMERA_S) else "Held in memory: the disk is away. See: status"

    def _status(self) -> Status:
        return gather_status(self._folder(), self._config_problems())

    def _config_problems(self) -> tuple[Event, ...]:
        try:
            if self._config:
                load_config(self._config)
        except (SkyseamError, OSError) as error:
            return (problem("config", describe(error), "Mend it with config set, config drop or config rollback"),)
        return ()

    def _events(self, count: int) -> list[Event]:
        """The catalogue's, and those that the daemon has not been able to store."""
        count, events = min(max(count, 1), MOST_EVENTS), []
        with suppress(SkyseamError, OSError), reading(self._folder()) as database:
            events += recent_events(database, count)
        with suppress(SkyseamError):
            events += self._ask(requests.GetEvents())[-count:]
        return list({(each.monotonic_s, each.number): each for each in events}.values())[-count:]
