"""Runs a script or a module in this process as Python would have run it in a new one."""

from __future__ import annotations

import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import BuiltinImporter, SourceFileLoader, SourcelessFileLoader
from types import ModuleType, TracebackType
from typing import Any

# What `python -m` calls. runpy's public functions take `__main__` away again when they return,
# although the job's threads and exit handlers may still pickle its classes.
_run_module_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]


def run(target: str, arguments: list[str], is_module: bool) -> None:
    """Raises what the script raises. If that ends the process, its traceback starts there too."""
    main = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __loader__=BuiltinImporter, __annotations__={})
    sys.modules["__main__"] = main
    sys.argv[:] = ["-m" if is_module else target, *arguments]
    try:
        if is_module:
            _run_module_as_main(target)
        else:
            _run_path(os.path.join(os.getcwd(), target), vars(main))
    except SystemExit:
        raise
    except BaseException:
        _hide_our_frames()
        raise


def _run_path(path: str, variables: dict[str, Any]) -> None:
    # The first entry is otherwise the current folder, which `python -m` has put there.
    has_entry = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
    if pkgutil.get_importer(path) is not None:
        sys.path[: int(has_entry)] = [path]
        _run_module_as_main("__main__", alter_argv=False)
        return
    if has_entry:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    is_compiled = path.endswith(".pyc")
    loader = (SourcelessFileLoader if is_compiled else SourceFileLoader)("__main__", path)
    variables.update(__file__=path, __cached__=None, __loader__=loader)
    try:
        source = loader.get_data(path)
    except OSError as error:
        reason = f"[Errno {error.errno}] {error.strerror}"
        print(f"{sys.executable}: can't open file {path!r}: {reason}", file=sys.stderr)
        sys.exit(2)
    # The loader would cache a script's bytecode, which Python does not.
    code: Any = (
        loader.get_code("__main__")
        if is_compiled
        else compile(source, path, "exec", dont_inherit=True)
    )
    exec(code, variables)


def _hide_our_frames() -> None:
    """Python itself still reports the error, so the exit status and the job's hook are kept."""
    report = sys.excepthook

    def report_from_script(
        kind: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        sys.excepthook = report
        entry = traceback
        while entry is not None:
            if entry.tb_frame.f_globals is globals():
                traceback = entry.tb_next
            entry = entry.tb_next
        report(kind, error.with_traceback(traceback), traceback)

    sys.excepthook = report_from_script
