#include "replay/backends/nccl/calls/call_buffers.h"

#include <algorithm>

#include "replay/backends/nccl/calls/fabrics.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

CallBuffers::~CallBuffers() {
  for (const GpuAddress address : from_library_) nccl_.Free(address);
}

absl::Status CallBuffers::Allocate(const RankPlan& plan, std::span<const Fabric> fabrics,
                                   const WindowLayout& windows, Notes& notes) {
  const bool has_windows = registration_ == Registration::kWindow;
  blocks_.resize(plan.arenas.size() + plan.communicators.size());
  places_.resize(plan.calls.size());
  blocks_used_.resize(plan.communicators.size());
  for (size_t index = 0; index < plan.calls.size(); ++index) {
    const PlannedCall& call = plan.calls[index];
    if (!IsAmong(plan.communicators[call.communicator].fabric, fabrics)) continue;
    Place& place = places_[index];
    if (has_windows && windows.offsets[index]) {
      place = {plan.arenas.size() + call.communicator, *windows.offsets[index]};
      blocks_[place.block] = {.size = windows.sizes[call.communicator], .is_window = true};
    } else {
      place.block = call.arena;
      blocks_[place.block].size = plan.arenas[call.arena].size;
    }
    if (has_windows && !windows.offsets[index]) {
      AddNote(notes, NoteCode::kRegisteredLocally,
              fmt::format("some {} buffers are registered locally, not in a window, because they "
                          "do not lie alike on all members",
                          Name(call.ops.front().op.kind)));
    }
    std::vector<size_t>& used = blocks_used_[call.communicator];
    if (std::ranges::find(used, place.block) == used.end()) used.push_back(place.block);
  }
  return AllocateBlocks();
}

absl::Status CallBuffers::AllocateBlocks() {
  Bytes needed(0);
  for (const NcclBuffer& block : blocks_) needed += block.size;
  CR_ASSIGN_OR_RETURN(const Bytes free, gpu_->FreeMemory());
  const absl::Status no_room = InputError(
      "the buffers need {} but the {} at {} has {} free; end what else runs on it, or use a GPU "
      "with more memory",
      FormatBytes(needed), gpu_->facts().name, gpu_->facts().bus_id, FormatBytes(free));
  if (needed > free) return no_room;
  const bool registers = registration_ != Registration::kNone;
  for (NcclBuffer& block : blocks_) {
    if (block.size == Bytes(0)) continue;
    const absl::StatusOr<GpuAddress> address =
        registers ? nccl_.Allocate(block.size) : gpu_->Allocate(block.size);
    if (!address.ok()) return IsInputError(address.status()) ? no_room : address.status();
    block.address = *address;
    if (registers) from_library_.push_back(*address);
  }
  return absl::OkStatus();
}

std::vector<NcclBuffer> CallBuffers::ToRegister(int32_t communicator) const {
  std::vector<NcclBuffer> buffers;
  if (registration_ == Registration::kNone) return buffers;
  for (const size_t block : blocks_used_[communicator]) {
    if (blocks_[block].size > Bytes(0)) buffers.push_back(blocks_[block]);
  }
  return buffers;
}

absl::Status CallBuffers::Zero(GpuStream stream) {
  for (const NcclBuffer& block : blocks_) {
    if (block.size == Bytes(0)) continue;
    CR_RETURN_IF_ERROR(gpu_->Fill(block.address, std::byte{0}, block.size, stream));
  }
  return absl::OkStatus();
}

}  // namespace commreplay
