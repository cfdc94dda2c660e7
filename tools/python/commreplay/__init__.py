"""Replays the communication of a distributed PyTorch job from its traces.

Each command of the program is a function here, whose keyword arguments are its flags:

    result = commreplay.replay("traces/", verify=True)
    result["summary"]  # a key of the command's JSON document
    result.calls       # a pandas table
    result             # the report, as the last line of a notebook's cell

See docs/reference.md#from-python.
"""

__all__ = [
    "Error",
    "InputError",
    "Result",
    "ResultWarning",
    "RunError",
    "bench",
    "check",
    "compare",
    "convert",
    "doctor",
    "inspect",
    "load",
    "predict",
    "regress",
    "replay",
    "report",
    "synth",
    "tune",
]

# This file runs before every start of the command and inside training jobs, so it imports nothing,
# not even typing, until a name is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._commands import (
        bench,
        check,
        compare,
        convert,
        doctor,
        inspect,
        load,
        predict,
        regress,
        replay,
        report,
        synth,
        tune,
    )
    from ._errors import Error, InputError, ResultWarning, RunError
    from ._result import Result
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import _commands, _errors, _result

        homes = (_errors, _result, _commands)
        return next(getattr(home, name) for home in homes if hasattr(home, name))

    def __dir__():
        return __all__
