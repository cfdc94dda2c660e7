#include "replay/backends/nccl/calls/call_buffers.h"

#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

CallBuffers::~CallBuffers() {
  for (const GpuAddress address : from_library_) nccl_.Free(address);
}

absl::Status CallBuffers::Allocate(const RankPlan& plan, std::span<const Fabric> fabrics,
                                   const WindowLayout& windows, Notes& notes) {
  places_ = PlaceBuffers(plan, fabrics, windows, notes);
  return AllocateBlocks();
}

absl::Status CallBuffers::AllocateBlocks() {
  Bytes needed(0);
  for (const NcclBuffer& block : places_.blocks) needed += block.size;
  CR_ASSIGN_OR_RETURN(const Bytes free, gpu_->FreeMemory());
  const absl::Status no_room = InputError(
      "the buffers need {} but the {} at {} has {} free; end what else runs on it, or use a GPU "
      "with more memory",
      FormatBytes(needed), gpu_->facts().name, gpu_->facts().bus_id, FormatBytes(free));
  if (needed > free) return no_room;
  const bool registers = registration_ != Registration::kNone;
  for (NcclBuffer& block : places_.blocks) {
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
  for (const size_t block : places_.blocks_used[communicator]) {
    if (places_.blocks[block].size > Bytes(0)) buffers.push_back(places_.blocks[block]);
  }
  return buffers;
}

absl::Status CallBuffers::Zero(GpuStream stream) {
  for (const NcclBuffer& block : places_.blocks) {
    if (block.size == Bytes(0)) continue;
    CR_RETURN_IF_ERROR(gpu_->Fill(block.address, std::byte{0}, block.size, stream));
  }
  return absl::OkStatus();
}

}  // namespace commreplay
