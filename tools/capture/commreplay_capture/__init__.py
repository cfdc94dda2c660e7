"""Records a few steps of a torch.distributed job, and times others, for commreplay.

import commreplay_capture

with commreplay_capture.record("traces", skip=5, steps=3) as recording:
    for batch in batches:
        train(batch)
        recording.step()
"""

from ._recording import Recording, record

__all__ = ["Recording", "record"]
