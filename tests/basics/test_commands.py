"""What holds for every command."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import cv2
import numpy as np
import pytest

from skyseam.device.cli import skyseam

ROOT = Path(__file__).parents[2]


def commands(command=skyseam, words=()):
    yield words, command
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, name), (*words, name))


COMMANDS = dict(commands())


def check_call(line):
    """That the command and each of its flags exist."""
    words = shlex.split(line, comments=True)[1:]
    name = max((known for known in COMMANDS if tuple(words[: len(known)]) == known), key=len)
    assert name or not words or words[0].startswith("-"), line
    # A group may hand its flags to a default command.
    options = [each for known, command in COMMANDS.items() if known[: len(name)] == name for each in command.params]
    flags = {"--help", *(flag for each in options for flag in (*each.opts, *each.secondary_opts))}
    assert {word for word in words if re.match(r"--\w", word)} <= flags, line


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_each_has_help_with_an_example_and_json(cli, words):
    command = COMMANDS[words]
    assert "Example:" in cli(*words, "--help").stdout
    examples = re.findall(r"\bskyseam (?!skyseam).*", command.epilog.replace("\\\n", " "))
    assert examples
    for example in examples:
        check_call(example)
    if not isinstance(command, click.Group):
        assert any("--json" in each.opts for each in command.params)
        assert all(each.help for each in command.params if isinstance(each, click.Option))


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_the_docs_name_only_commands_flags_and_pages_that_exist(page):
    text = page.read_text().replace("\\\n", " ")
    blocks = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    for call in [*re.findall(r"(?m)^skyseam .*", blocks), *re.findall(r"`(skyseam [^`]*)`", text)]:
        check_call(call)
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("arguments", [["--help"], ["status", "--data", "nowhere"]])
def test_help_and_status_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("skyseam"), *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imported
    assert not re.search(r"\| +(numpy|cv2|pydantic|asyncio)$", imported, re.MULTILINE)


def test_nan_is_a_wrong_call(cli):
    assert "not a number" in cli.error("demo", "--hours", "nan", status=2)


def test_an_image_past_the_limit_is_refused_before_it_is_unpacked(tmp_path):
    cv2.imwrite(str(huge := tmp_path / "huge.png"), np.zeros((15_000, 15_000), np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])
    command = [
        Path(sys.executable).with_name("skyseam"),
        "skyline",
        huge,
        "--projection",
        "flat",
        "--out",
        tmp_path / "o",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "200 megapixels" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_the_demo_is_near_the_truth_and_replaces_only_its_own_folder(tmp_path, cli):
    (tmp_path / "station").mkdir()
    assert "holds other files" in cli.error("demo", "--out", tmp_path)
    summary = cli.json("demo", "--out", tmp_path / "demo", "--hours", 0.25)
    station, flight = summary["station"], summary["flight"]
    assert (station["skylines"], station["slots_skipped"]) == (3, 0)
    assert station["pixels_right_percent"] > 99
    assert flight["aligned_course_rms_error_deg"] < flight["live_course_rms_error_deg"] < 0.3
    assert all(Path(part[name]).stat().st_size > 10_000 for part in (station, flight) for name in ("picture", "report"))
