"""What a console command gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from skyseam.base.errors import InputError


@dataclass(frozen=True)
class Question:
    """A change to the unit, which is made only after a yes."""

    text: str
    change: Callable[[], object]
    done: str = "Done."


Reply: TypeAlias = list[str] | Question


class Usage(InputError):
    """The words after a command are not what it takes."""
