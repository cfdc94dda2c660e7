"""Has PyTorch note which call launches each kernel of a CUDA graph, and puts that in the profile.

PyTorch can note it only while the graph is captured, which is usually long before a recording.
"""

from __future__ import annotations

import functools
import inspect
from typing import Any

import torch

from ._log import or_warn

_is_wanted = True


def annotate_graphs(enabled: bool) -> None:
    """Says whether CUDA graphs that are captured from now on get PyTorch's kernel annotations.

    They do from the import of this package on. Without them, a profile does not show which calls a
    graph makes. A graph for which the job itself asks for them has them in any case.
    """
    global _is_wanted
    _is_wanted = enabled


def _annotations() -> Any:
    """PyTorch's module, or None if this release has none."""
    try:
        from torch.cuda import graph_annotations
    except ImportError:
        return None
    return graph_annotations


@functools.cache
def _can_annotate() -> bool:
    with or_warn("the calls in CUDA graphs are not annotated"):
        annotations = _annotations()
        return annotations is not None and bool(annotations.is_available())
    return False


def ask_for_annotations() -> None:
    """Makes `torch.cuda.graph` annotate, where it can. This does not initialise CUDA."""
    initialise = torch.cuda.graph.__init__
    signature = inspect.signature(initialise)
    if not {"enable_annotations", "annotation_config"} <= signature.parameters.keys():
        return

    @functools.wraps(initialise)
    def initialise_with_annotations(*args: Any, **kwargs: Any) -> None:
        call = signature.bind(*args, **kwargs)
        if _is_wanted and not call.arguments.get("enable_annotations") and _can_annotate():
            # The default may subscribe to CUPTI, which would then refuse the profiler.
            config = {"backend": "edge_walk"}
            call.arguments.update(enable_annotations=True, annotation_config=config)
        initialise(*call.args, **call.kwargs)

    torch.cuda.graph.__init__ = initialise_with_annotations


def export_profile(profiler: Any, file: str) -> None:
    """With the annotations of the graphs that are still alive, if there are any."""
    with or_warn("the profile lacks the calls in CUDA graphs"):
        annotations = _annotations() if torch.cuda.is_initialized() else None
        by_kernel = annotations.get_kernel_annotations() if annotations else None
        if by_kernel:
            profiler.export_chrome_trace(file, cuda_graph_annotations=by_kernel)
            return
    profiler.export_chrome_trace(file)
