"""Which flags the user gave, for commands that refuse those that would have no effect."""

from collections.abc import Sequence

import click
from click.core import ParameterSource


def given_flags(among: Sequence[str] | None = None, but: Sequence[str] = ()) -> list[str]:
    context = click.get_current_context()
    return [
        parameter.opts[0]
        for parameter in context.command.params
        if context.get_parameter_source(name := parameter.name or "") is ParameterSource.COMMANDLINE
        and (among is None or name in among)
        and name not in but
    ]
