"""The program's errors and warnings, as Python's."""

from __future__ import annotations


class Error(Exception):
    """A command failed. `code` is that of its error document, such as `timeout`."""

    __module__ = "commreplay"

    def __init__(self, message: str, code: str, exit_status: int) -> None:
        # With all three in `args`, an error survives the way back from another process.
        super().__init__(message, code, exit_status)
        self.message = message
        self.code = code
        self.exit_status = exit_status

    def __str__(self) -> str:
        return self.message


class InputError(Error):
    """The usage or the input is bad, which is exit status 2."""

    __module__ = "commreplay"


class RunError(Error):
    """The run failed, through a library error, a timeout or a lost rank, or it was killed."""

    __module__ = "commreplay"


class ResultWarning(UserWarning):
    """A note that changes how a result must be read. `code` is the note's."""

    __module__ = "commreplay"

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message, code)
        self.message = message
        self.code = code

    def __str__(self) -> str:
        return f"[{self.code}] {self.message}"


BAD_INPUT_STATUS = 2


def bad_input(message: str) -> InputError:
    """A refusal of this package's own, in the form of the program's."""
    return InputError(message, "bad_input", BAD_INPUT_STATUS)
