"""Records a few steps of a torch.distributed job, and times others, for commreplay.

    torchrun ... -m commreplay_capture -o traces train.py ARGS

Or, to say where the steps end:

    import commreplay_capture

    with commreplay_capture.record("traces", skip=5, steps=3) as recording:
        for batch in batches:
            train(batch)
            recording.step()

Import it before the job captures its CUDA graphs; see `annotate_graphs`.
"""

import importlib
from typing import TYPE_CHECKING

from . import _imports, _log

__all__ = ["Recording", "annotate_graphs", "record"]

if TYPE_CHECKING:
    from ._graphs import annotate_graphs
    from ._recording import Recording, record
else:
    # A script may set variables that PyTorch reads on import, so the command must not import it.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        # First, since importing PyTorch imports modules of this package in turn.
        importlib.import_module("torch")
        module = "._graphs" if name == "annotate_graphs" else "._recording"
        return getattr(importlib.import_module(module, __name__), name)

    def __dir__():
        return [*globals(), *__all__]


def _annotate_graphs() -> None:
    with _log.or_warn("the calls in CUDA graphs are not annotated"):
        from ._graphs import ask_for_annotations

        ask_for_annotations()


_imports.after_import("torch", _annotate_graphs)
