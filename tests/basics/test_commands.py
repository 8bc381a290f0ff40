"""What holds for every command."""

import ast
import os
import re
import shlex
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import click
import cv2
import numpy as np
import pytest

from skyseam.device.cli import skyseam
from skyseam.device.commands.options import worker_options
from skyseam.device.demo import station_days
from skyseam.services.recording import DataFolder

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


def test_the_dependencies_are_what_the_code_imports():
    pytest.importorskip("sklearn")  # only installed packages can be told by the names that they are imported by
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [
        each
        for name, lines in project["optional-dependencies"].items()
        if name not in ("test", "lint")
        for each in lines
    ]
    base, optional = (
        {re.match(r"[\w-]+", line)[0].lower() for line in lines} for lines in (project["dependencies"], extras)
    )
    modules = set()
    for file in (
        file for folder in ("base", "device", "services", "drivers") for file in (ROOT / folder).rglob("*.py")
    ):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules |= {(getattr(node, "module", None) or each.name).split(".")[0] for each in node.names}
    from_apt = {"picamera2", "RPi"}
    modules.add("plotly")  # for its script, which the pages load
    modules -= {"skyseam", *sys.stdlib_module_names, *from_apt}
    providers = packages_distributions() | {"OpenEXR": ["openexr"]}  # which Python 3.11 misses, as it has no .py file
    assert {providers[module][0].lower().replace("_", "-") for module in modules} - optional == base


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "log.csv").write_text(
        "time,lat,lon\n2026-06-21T10:00:00Z,52,8\n2026-06-21T10:00:01Z,52.001,8\n"
    )
    return path


def test_the_summary_lists_what_was_written_and_ends_with_its_notes(cli, log, tmp_path):
    outputs = [str(tmp_path / name) for name in ("a.csv", "a.kml")]
    call = "align", log, "--out", outputs[0], "--out", outputs[1]
    summary = cli.json(*call)
    assert summary["wrote"] == outputs
    assert cli(*call).stdout.splitlines()[-1] == summary["notes"][-1]


def test_an_output_that_cannot_be_written_is_refused_before_any_other_is(cli, log, tmp_path):
    assert "is not a folder" in cli.error("align", log, "--out", tmp_path / "a.csv", "--out", log / "b.csv")
    assert list(tmp_path.iterdir()) == [log]


@pytest.mark.parametrize("name", ["fixes.xlsx", "fixes.JSON"])
def test_an_extension_that_is_not_the_format_is_refused(cli, log, tmp_path, name):
    assert "Use .csv" in cli.error("track", log, "--out", tmp_path / name, status=2)
    assert list(tmp_path.iterdir()) == [log]


def test_a_pipe_is_not_replaced_by_a_file(cli, log, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    assert "ordinary file" in cli.error("track", log, "--out", pipe, status=2)
    assert pipe.is_fifo()


def test_a_data_folder_is_not_taken_for_a_folder_of_images(cli, tmp_path):
    (tmp_path / "catalogue.sqlite").touch()
    cv2.imwrite(str(tmp_path / "calibration-sun.png"), np.zeros((64, 64), np.uint8))
    assert "data folder" in cli.error("skyline", tmp_path, "--out", tmp_path / "masks")


def test_a_misspelt_step_is_not_handed_to_the_default_one(cli):
    assert "No such command" in cli.error("calibrate", "drak", status=2)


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


def test_a_turned_and_tilted_demo_is_judged_in_its_own_frame_beside_a_level_truth(tmp_path, cli):
    assert "not both" in cli.error("demo", "--out", tmp_path, "--days", 2, "--hours", 1, status=2)
    rig = ["sim.weather=overcast", "sim.north_deg=90", "sim.tilt_deg=3", "sim.tilt_azimuth_deg=0"]
    station = station_days(tmp_path, 0.1, rig, lambda steps, unit: steps)
    assert station["pixels_right_percent"] > 98 and station["skyline_median_error_deg"] < 0.3
    with DataFolder(tmp_path / "station") as folder:
        seen_deg = np.roll(folder.skylines().elevation_deg[0], -180)
    azimuth_deg, true_deg = np.loadtxt(tmp_path / "true-horizon.csv", delimiter=",", skiprows=1).T
    # A rig that leans to the north sees the north too high.
    assert np.nanmedian(abs(seen_deg - true_deg - 3 * np.cos(np.radians(azimuth_deg)))) < 0.6


def test_a_clusters_workers_get_absolute_paths():
    seen = worker_options(lambda **arguments: arguments)(1, "tcp://cluster", out=Path("a"), views=(Path("b"),), seed=1)
    assert (seen["out"], seen["views"], seen["seed"]) == (Path.cwd() / "a", (Path.cwd() / "b",), 1)


def test_a_name_that_the_locale_cannot_spell_gets_a_message(tmp_path):
    (config := tmp_path / "config.toml").write_text('[storage]\ndata = "donn\\u00e9es"')
    command = [Path(sys.executable).with_name("skyseam"), "run", "--config", config]
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(command, capture_output=True, text=True, env=ascii_only, check=False, timeout=60)
    assert (done.returncode, "PYTHONUTF8=1" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
