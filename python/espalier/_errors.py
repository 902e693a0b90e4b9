"""What the commands raise, and warn with."""

import json
from typing import Any


class Error(Exception):
    """The first line names the place and the fault. Those after it give the remedy."""


class InputError(Error, ValueError):
    """A model, the data or a setting cannot be used, or a file cannot be written."""


class DeviceError(Error, RuntimeError):
    """The device or the board is missing, or has failed."""


class CheckFailed(Error):
    """The work was done, and fell short. `result` is what would have been returned, or None."""

    def __init__(self, message: str, result: Any = None) -> None:  # noqa: ANN401
        super().__init__(message)
        self.result = result


class EspalierWarning(UserWarning):
    """Something to know, which fails nothing."""


def error_of(document: str, result: object = None) -> Error:
    failure = json.loads(document)
    if failure["status"] == 1:
        return CheckFailed(failure["error"], result)
    return (DeviceError if failure["status"] == 3 else InputError)(failure["error"])
