"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from skyseam.drivers.errors import SkyseamError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an extra, so that its absence says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f'In the skyseam checkout, run: pip install ".[{extra}]"'
        raise SkyseamError(f"this needs {error.name}, from the '{extra}' extra. {remedy}") from error
