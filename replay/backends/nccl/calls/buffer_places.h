#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_BUFFER_PLACES_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_BUFFER_PLACES_H_

#include <span>
#include <vector>

#include "replay/backends/nccl/calls/nccl_library.h"
#include "replay/plan/rank_plan.h"
#include "trace_schema/model/note.h"

namespace commreplay {

struct WindowLayout;

// Which blocks of GPU memory a rank needs, and where each call's buffers lie in them.
struct BufferPlaces {
  struct Place {
    size_t block = 0;
    Bytes offset{0};
  };

  // The plan's arenas, then a window for each communicator. One that no call uses has no size.
  std::vector<NcclBuffer> blocks;
  // By call.
  std::vector<Place> of_calls;
  // By communicator: the blocks that its calls use.
  std::vector<std::vector<size_t>> blocks_used;
};

// The blocks have no addresses yet. `windows` is empty unless the registration is by windows.
BufferPlaces PlaceBuffers(const RankPlan& plan, std::span<const Fabric> fabrics,
                          const WindowLayout& windows, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_BUFFER_PLACES_H_
