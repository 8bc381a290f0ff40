"""The errors that users see. Each message names the cause and, where there is one, the remedy."""


class SkyseamError(Exception):
    """A failure that is shown in a line or two, with no traceback."""


class InputError(SkyseamError, ValueError):
    """A file or a value that cannot be used."""


class DeviceFault(SkyseamError):
    """A device that is missing or misbehaves. The daemon records it and tries again."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}. {self.remedy}" if self.remedy else self.cause


def describe(error: BaseException) -> str:
    """One line for any exception, with the file's name where the system gave one."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, SkyseamError) else f"{type(error).__name__}: {error}"
