"""The console's commands. Typed words only ever select among these: nothing is run, and no path is taken."""

import re
from datetime import datetime
from functools import partial
from pathlib import Path

from skyseam.base.errors import describe
from skyseam.device import wording
from skyseam.device.console import drawing
from skyseam.device.console.bundle import bundle_lines
from skyseam.device.console.reply import Question, Reply, Usage
from skyseam.device.console.settings import CONFIG_USAGE, config_command
from skyseam.device.operations import RESTARTABLE, Unit, plausible_utc_s
from skyseam.device.verdicts import verdict_lines
from skyseam.drivers.board import PiBoard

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
    "time": ("[2026-06-21T12:00:00]", "show UTC, or correct it"),
    "free": ("[GB]", "delete the oldest images, to make room (1 GB)"),
    "ports": ("", "the serial ports, and what the config uses each for"),
    "cameras": ("", "the attached cameras, likewise"),
    "link": ("", "how alerts, MQTT and the off-site copy are doing"),
    "page": ("", "the web page's address, with its QR code"),
    "restart": ("DEVICE|daemon", "uv, green, forward, outside or inside"),
    "config": (CONFIG_USAGE, ""),
    "bundle": ("", "a support bundle, in base64"),
    "help": ("", "this list. Ctrl-C stops any output"),
}
TAIL_LINES = 6


class Shell:
    def __init__(self, data: Path | None, config: Path | None, board: PiBoard | None = None) -> None:
        self._unit = Unit(data, config, board)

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
        status = self._unit.status()
        board = wording.labelled("board", wording.board_summary(self._unit.board.health()))
        return [*wording.status_lines(status), *(() if status.live else board)]

    def do_check(self, words: str) -> Reply:
        return list(verdict_lines(self._unit.check()))

    def do_events(self, words: str) -> Reply:
        if words and not words.isdecimal():
            raise Usage
        events = self._unit.events(int(words or 15))
        return [line for event in events for line in wording.event_lines(event)] or ["None."]

    def do_gps(self, words: str) -> Reply:
        status, lines = self._unit.live(), []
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
        return list(drawing.bracket_lines(self._unit.test_camera(words)))

    def do_skyline(self, words: str) -> Reply:
        if not ((capture := self._unit.last_skyline()) and capture.skyline):
            return ["No skyline yet. Try: capture now"]
        return list(drawing.skyline_lines(capture.skyline, capture.utc_s))

    def do_bearing(self, words: str) -> Reply:
        return list(wording.motion_lines(self._unit.live()))

    def do_capture(self, words: str) -> Reply:
        if words not in ("", "now"):
            raise Usage
        taken = self._unit.capture_now()
        flags = taken.capture.skyline.flags.split() if taken.capture.skyline else ()
        return [_kept(taken.stored), *filter(None, [taken.capture.note]), *(f"doubtful: {flag}" for flag in flags)]

    def do_mark(self, words: str) -> Reply:
        return [_kept(self._unit.mark(words))]

    def do_pause(self, words: str) -> Reply:
        if words and not words.isdecimal():
            raise Usage
        minutes = int(words or 30)
        return Question(f"Take no captures for {minutes} minutes?", partial(self._unit.pause, minutes))

    def do_resume(self, words: str) -> Reply:
        return Question("Resume captures?", partial(self._unit.pause, 0))

    def do_time(self, words: str) -> Reply:
        if not words:
            live = self._unit.live()
            return [f"{wording.when(live.utc_s)} from {live.time_source}"]
        try:
            given = datetime.fromisoformat(words.upper())
        except ValueError:
            raise Usage from None
        utc_s, live = plausible_utc_s(given), self._unit.live()
        question = f"It is {wording.when(live.utc_s)} by {live.time_source}. This boot's records will be stamped again."
        question += f"\nSet the time to {wording.when(utc_s)} (UTC), as of your answer?"
        return Question(question, partial(self._unit.set_time, given))

    def do_free(self, words: str) -> Reply:
        if not re.fullmatch(r"(\d{1,6}(\.\d+)?)?", words):
            raise Usage
        wanted_mb = 1e3 * float(words or 1)
        if (plan := self._unit.free_space(wanted_mb, dry_run=True)).until_utc_s is None:
            return ["There are no images that can be deleted now."]
        question = f"Delete {plan.images} images ({plan.mb:.0f} MB), the newest from {wording.when(plan.until_utc_s)}? "
        question += f"{plan.not_copied} of them have no checked copy off site. Skylines and bearings stay."
        return Question(question, partial(self._unit.free_space, wanted_mb))

    def do_ports(self, words: str) -> Reply:
        named = {key: port for key, port in self._unit.configured("gps").items() if key.endswith(".port") and port}
        lines = []
        for port in self._unit.ports():
            keys = [key for key, name in named.items() if name in (port.device, *port.aliases)]
            named = {key: name for key, name in named.items() if key not in keys}
            lines += [f"{port.device}: {', '.join(keys) or 'not in the config'}", *(f"  {x}" for x in port.aliases)]
        return [
            *(lines or ["No serial port is attached."]),
            *(f"{key} is {port}: not here" for key, port in named.items()),
        ]

    def do_cameras(self, words: str) -> Reply:
        named = {key: part for key, part in self._unit.configured("cameras").items() if key.endswith(".id") and part}
        cameras, lines = self._unit.cameras(), []
        for camera_id, model in cameras:
            keys = [key for key, part in named.items() if part in camera_id]
            lines += [f"{model}: {', '.join(keys) or 'not in the config'}", f"  {camera_id}"]
        absent = (key for key, part in named.items() if not any(part in camera_id for camera_id, _ in cameras))
        return [*(lines or ["No camera is attached."]), *(f"{key} is {named[key]}: not here" for key in absent)]

    def do_link(self, words: str) -> Reply:
        return self._unit.link_lines()

    def do_page(self, words: str) -> Reply:
        from skyseam.device.web.access import address_lines

        return address_lines(ascii=True)

    def do_restart(self, words: str) -> Reply:
        if words not in RESTARTABLE:
            raise Usage
        restart = partial(self._unit.restart, words)
        if words == "daemon":
            return Question("Restart the daemon?", restart, "Restarting. In a minute, try: status")
        return Question(f"Restart {words}?", restart)

    def do_config(self, words: str) -> Reply:
        return config_command(self._unit.settings, words)

    def do_bundle(self, words: str) -> Reply:
        return bundle_lines(self._unit.bundle())


def _kept(is_stored: bool) -> str:
    return "Stored." if is_stored else "Held in memory: the disk is away. See: status"
