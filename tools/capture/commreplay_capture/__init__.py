"""Records a few steps of a torch.distributed job, and times others, for commreplay.

import commreplay_capture

with commreplay_capture.record("traces", skip=5, steps=3) as recording:
    for batch in batches:
        train(batch)
        recording.step()

Import it before the job captures its CUDA graphs; see `annotate_graphs`.
"""

from . import _graphs, _log
from ._graphs import annotate_graphs
from ._recording import Recording, record

__all__ = ["Recording", "annotate_graphs", "record"]

with _log.or_warn("the calls in CUDA graphs are not annotated"):
    _graphs.ask_for_annotations()
