"""The console's `config` command."""

import json
import re

from skyseam.device.config.schema import Config
from skyseam.device.config.settings import Change, Settings
from skyseam.device.console.reply import Question, Reply, Usage

CONFIG_USAGE = """get [KEY] | set KEY VALUE [KEY VALUE]... | unset KEY... | check
       | lines [FROM [TO]] | drop LINE | swap | rollback"""
APPLY = "Saved. It takes effect after: restart daemon"
# A value may hold spaces, so only a word that begins with a section's name and a dot starts another pair.
NEXT_KEY = re.compile(rf"\s+(?=(?:{'|'.join(Config.model_fields)})\.[\w.-]+[\s=]+\S)")


def config_command(settings: Settings, words: str) -> Reply:
    match words.split():
        case ["get", *prefix] if len(prefix) < 2:
            values = settings.values(*prefix)
            return [f"{key} = {'(unset)' if value is None else json.dumps(value)}" for key, value in values.items()]
        case ["check"]:
            return [f"{settings.path} is valid, for {settings.load().mode} mode."]
        case ["lines", *span] if len(span) < 3 and all(number.isdecimal() for number in span):
            numbered = [f"{number:3} {line}" for number, line in enumerate(settings.lines(), 1)]
            return numbered[max(int(span[0]) - 1, 0) : int(span[-1])] if span else numbered
        case ["set", _, *_]:
            return question(settings.set(_pairs(words.removeprefix("set").strip())))
        case ["unset", *keys] if keys:
            return question(settings.unset(*keys))
        case ["swap"]:
            return question(settings.swap_receivers())
        case ["drop", number] if number.isdecimal():
            return question(settings.drop(int(number)))
        case ["rollback"]:
            return question(settings.roll_back())
    raise Usage


def question(change: Change) -> Question:
    return Question("\n".join([*change.lines, f"{change.summary}?"]), change.apply, APPLY)


def _pairs(words: str) -> dict[str, str]:
    pairs = {}
    for pair in NEXT_KEY.split(words):
        if not (found := re.fullmatch(r"([^\s=]+)(?:\s*=\s*|\s+)(\S.*)", pair)):
            raise Usage
        pairs[found[1]] = found[2]
    return pairs
