"""What every command shares: its example, `--json`, the printed summary and the progress bar."""

import errno
import functools
import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from skyseam.base.text import printable
from skyseam.services.files import RECORDED, OverwriteError, is_data_folder, is_image, refuse_to_overwrite

Item = TypeVar("Item")
Summary = dict[str, Any]

TABLE = (".csv", ".txt", "")
PICTURE = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".svg", ".pdf")


class NewFile(click.Path):
    """An output file, whose extension must name a format that the command writes.

    That is a picture if the flag's name ends in "picture", and otherwise CSV, unless `of` lists others.
    """

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, path_type=Path)
        self._suffixes = suffixes

    def of(self, *suffixes: str) -> "NewFile":
        return NewFile(*suffixes)

    def suffixes(self, flag: str) -> tuple[str, ...]:
        return self._suffixes or (PICTURE if flag.endswith("picture") else TABLE)


EXISTING = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FILE = NewFile()
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)


def command(
    example: str, name: str | None = None, lines: Callable[[Summary], Iterable[str]] | None = None
) -> Callable[[Callable[..., Summary]], click.Command]:
    """Make a command of a function that returns its summary, which `lines` may lay out in its own way.

    Three keys hold lists in every command. `wrote` is the outputs that the flags name, unless the function says
    otherwise. `notes` are sentences, printed last. `failed` go to standard error, and make the exit status 1.
    """

    def decorate(function: Callable[..., Summary]) -> click.Command:
        @functools.wraps(function)
        def run(as_json: bool, **arguments: Any) -> None:
            context = click.get_current_context()
            _refuse_nan(context)
            try:
                _refuse_unsafe_outputs(context)
                _refuse_other_formats(context)
                _refuse_unwritable_outputs(context)
                summary = function(**arguments)
            except OverwriteError as error:
                raise click.UsageError(str(error)) from None
            if outputs := [path for path in _outputs(context) if path.exists()]:
                summary.setdefault("wrote", outputs)
            summary = _plain(summary)
            if as_json:
                click.echo(json.dumps(summary))
            elif text := "\n".join([*(lines or summary_lines)(summary), *summary.get("notes", ())]):
                click.echo(printable(text))
            for message in summary.get("failed", ()):
                click.echo(f"Error: {printable(message)}", err=True)
            if summary.get("failed"):
                sys.exit(1)

        made = click.command(name, epilog=epilog(example), context_settings={"show_default": True})(run)
        made.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object."))
        return made

    return decorate


class Group(click.Group):
    default: str | None = None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if self.default and not (args and args[0] in (*self.commands, *ctx.help_option_names)):
            # A first word that the default command has no use for is a misspelt command.
            takes_words = any(isinstance(each, click.Argument) for each in self.commands[self.default].params)
            if bool(args) if takes_words else not args or args[0].startswith("-"):
                args = [self.default, *args]
        return super().parse_args(ctx, args)


def group(
    name: str, summary: str, example: str, commands: Iterable[click.Command], default: str | None = None
) -> click.Group:
    """The `default` command runs when none is named."""
    made = Group(name, list(commands), help=summary, epilog=epilog(example))
    made.default = default
    return made


def unit_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Passes `folder`, for commands that look at a unit from outside and need no valid config."""

    @click.option("--data", type=click.Path(path_type=Path), help="The data folder, in place of the config's.")
    @click.option("--config", type=EXISTING_FILE, help="The config; /etc/skyseam/config.toml if that exists.")
    @functools.wraps(function)
    def gather(data: Path | None, config: Path | None, **arguments: Any) -> Any:
        from skyseam.device.config.locate import data_folder

        return function(folder=data_folder(data, config), **arguments)

    return gather


def progress(items: Iterable[Item], unit: str, total: int | None = None) -> Iterable[Item]:
    """A bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, unit=f" {unit}", total=total, leave=False)


def summary_lines(summary: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    """`key: value` lines, with a list of mappings as a table, and what was written last."""
    for key, value in sorted(summary.items(), key=lambda item: item[0] == "wrote"):
        if key in ("notes", "failed") or value in ([], {}):
            continue
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from summary_lines(value, indent + "  ")
        elif isinstance(value, list) and isinstance(value[0], dict):
            from tabulate import tabulate

            rows = [{name: _shown(cell) for name, cell in row.items()} for row in value]
            yield f"{indent}{key}:"
            yield from (f"{indent}  {line}" for line in tabulate(rows, "keys", disable_numparse=True).splitlines())
        else:
            yield f"{indent}{key}: {_shown(value)}"


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 10 else f"{value:.2f}"
    return "unknown" if value is None else str(value)


def _plain(value: Any) -> Any:
    """JSON's own types, with unknown numbers as None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def epilog(example: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in example.splitlines())


def _refuse_nan(context: click.Context) -> None:
    """click accepts "nan" as a float, even in a FloatRange."""
    for parameter in context.command.params:
        value = context.params.get(parameter.name or "")
        if any(
            isinstance(each, float) and math.isnan(each) for each in (value if isinstance(value, tuple) else [value])
        ):
            raise click.BadParameter("nan is not a number", context, parameter)


def _given(context: click.Context, *kinds: click.Path, but: str = "") -> list[Path]:
    return [
        path
        for parameter in context.command.params
        if (NEW_FILE if isinstance(parameter.type, NewFile) else parameter.type) in kinds and parameter.name != but
        for path in _paths(context, parameter)
    ]


def _paths(context: click.Context, parameter: click.Parameter) -> list[Path]:
    value = context.params.get(parameter.name or "")
    return [path for path in (value if isinstance(value, tuple) else [value]) if path]


def _outputs(context: click.Context) -> list[Path]:
    return _given(context, NEW_FILE, NEW_FOLDER, but="data")  # --data is often an input


def _refuse_unsafe_outputs(context: click.Context) -> None:
    files, sources = _given(context, NEW_FILE), _given(context, EXISTING, EXISTING_FILE, EXISTING_FOLDER)
    if len({path.resolve() for path in files}) < len(files):
        raise click.UsageError("two outputs have the same name. Give each its own")
    outputs = _given(context, NEW_FILE, NEW_FOLDER)
    refuse_to_overwrite(outputs, sources)
    for output in filter(Path.exists, outputs):
        if is_image(output) and any(output.absolute().parent.samefile(each) for each in _given(context, EXISTING)):
            raise click.UsageError(f"{output} is among the input images. Write the result somewhere else")
        if output.is_file() and _is_recorded(output):
            raise click.UsageError(f"{output} is part of a data folder. Write the result somewhere else")
        if not output.is_file() and not output.is_dir():  # renaming a finished file onto it would replace it
            raise click.UsageError(f"{output} is a device or a pipe. Name an ordinary file")


def _refuse_other_formats(context: click.Context) -> None:
    for parameter in context.command.params:
        if isinstance(parameter.type, NewFile):
            suffixes = parameter.type.suffixes(parameter.opts[0])
            for path in _paths(context, parameter):
                if path.suffix.lower() not in suffixes:
                    reason = f"cannot write {path.name}. Use {', '.join(filter(None, suffixes))}"
                    raise click.BadParameter(reason, context, parameter)


def _refuse_unwritable_outputs(context: click.Context) -> None:
    """Before the work, and before any other output is written."""
    for output in _outputs(context):
        folder = output if output.is_dir() else next(filter(Path.exists, output.absolute().parents))
        if not folder.is_dir():
            raise OSError(errno.ENOTDIR, f"{folder} is not a folder", str(output))
        if not os.access(folder, os.W_OK | os.X_OK):
            raise OSError(errno.EACCES, f"{folder} cannot be written to", str(output))


def _is_recorded(file: Path) -> bool:
    path = file.resolve()
    folder = next(filter(is_data_folder, path.parents), None)
    return folder is not None and path.relative_to(folder).parts[0].startswith(RECORDED)
