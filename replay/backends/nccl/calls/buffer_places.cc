#include "replay/backends/nccl/calls/buffer_places.h"

#include <algorithm>

#include "replay/backends/nccl/calls/call_buffers.h"
#include "replay/backends/nccl/calls/fabrics.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {

BufferPlaces PlaceBuffers(const RankPlan& plan, std::span<const Fabric> fabrics,
                          const WindowLayout& windows, Notes& notes) {
  const bool has_windows = !windows.offsets.empty();
  BufferPlaces places;
  places.blocks.resize(plan.arenas.size() + plan.communicators.size());
  places.of_calls.resize(plan.calls.size());
  places.blocks_used.resize(plan.communicators.size());
  for (size_t index = 0; index < plan.calls.size(); ++index) {
    const PlannedCall& call = plan.calls[index];
    if (!IsAmong(plan.communicators[call.communicator].fabric, fabrics)) continue;
    BufferPlaces::Place& place = places.of_calls[index];
    if (has_windows && windows.offsets[index]) {
      place = {plan.arenas.size() + call.communicator, *windows.offsets[index]};
      places.blocks[place.block] = {.size = windows.sizes[call.communicator], .is_window = true};
    } else {
      place.block = call.arena;
      places.blocks[place.block].size = plan.arenas[call.arena].size;
    }
    if (has_windows && !windows.offsets[index]) {
      AddNote(notes, NoteCode::kRegisteredLocally,
              fmt::format("some {} buffers are registered locally, not in a window, because they "
                          "do not lie alike on all members",
                          Name(call.ops.front().op.kind)));
    }
    std::vector<size_t>& used = places.blocks_used[call.communicator];
    if (std::ranges::find(used, place.block) == used.end()) used.push_back(place.block);
  }
  return places;
}

}  // namespace commreplay
