"""Optional dependencies."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from skyseam.base.errors import SkyseamError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an extra, so that its absence says what to install, with or without a checkout."""
    try:
        yield
    except ModuleNotFoundError as error:
        from importlib.metadata import requires

        wanted = [line.partition(";")[0].strip() for line in requires("skyseam") or () if line.endswith(f'"{extra}"')]
        remedy = shlex.join([sys.executable, "-m", "pip", "install", *wanted])
        raise SkyseamError(f"this needs {error.name}, from the '{extra}' extra. Run: {remedy}") from error
