#include "replay/backends/nccl/calls/connected_plan.h"

#include "replay/backends/nccl/calls/fabrics.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

Bytes BarrierOffset(size_t communicator) {
  return kArenaAlignment * static_cast<int64_t>(communicator);
}

}  // namespace

ConnectedPlan::ConnectedPlan(std::shared_ptr<Gpu> gpu, const NcclLibrary& nccl,
                             const GpuOptions& options, Coordinator& coordinator)
    : gpu_(std::move(gpu)),
      nccl_(nccl),
      options_(options),
      coordinator_(coordinator),
      communicators_(gpu_, nccl) {}

absl::Status ConnectedPlan::Prepare(const RankPlan& plan, std::span<const Fabric> fabrics,
                                    Notes& notes, absl::FunctionRef<absl::Status()> prepare_alone) {
  plan_ = &plan;
  fabrics_.assign(fabrics.begin(), fabrics.end());
  CR_ASSIGN_OR_RETURN(const JobFacts job, SurveyRanks(coordinator_, gpu_->facts(), nccl_,
                                                      UnevenCommunicators(), notes));
  CR_RETURN_IF_ERROR(CheckTransferOrder(coordinator_, plan, fabrics));
  abilities_ = {nccl_.features(), job.lowest_capability};
  absl::Status own = AllocateBuffers();
  if (own.ok()) own = LowerCalls(job, notes);
  if (own.ok()) own = prepare_alone();
  CR_RETURN_IF_ERROR(PoolOutcomes(coordinator_, own).status());
  connecting_ = true;
  CR_RETURN_IF_ERROR(communicators_.Connect(plan, fabrics, calls_, coordinator_));
  connecting_ = false;
  return absl::OkStatus();
}

absl::Status ConnectedPlan::ZeroBuffers(GpuStream stream) {
  for (size_t index = 0; index < arenas_.size(); ++index) {
    const Arena& arena = plan_->arenas[index];
    if (!Serves(arena.fabric)) continue;
    CR_RETURN_IF_ERROR(gpu_->Fill(arenas_[index], std::byte{0}, arena.size, stream));
  }
  CR_RETURN_IF_ERROR(gpu_->Fill(barrier_buffers_, std::byte{0},
                                BarrierOffset(plan_->communicators.size()), stream));
  return absl::OkStatus();
}

BackendInfo ConnectedPlan::Info() const {
  return {.name = options_.vendor == GpuVendor::kAmd ? "rccl" : "nccl",
          .library_path = nccl_.path(),
          .library_version = nccl_.features().release.Text(),
          .is_double = nccl_.is_double()};
}

bool ConnectedPlan::Serves(Fabric fabric) const { return IsAmong(fabric, fabrics_); }

std::set<int32_t> ConnectedPlan::UnevenCommunicators() const {
  std::set<int32_t> ids;
  for (const PlannedCall& call : plan_->calls) {
    const PlannedCommunicator& communicator = plan_->communicators[call.communicator];
    if (HasUnevenAllToAll(call, communicator.size())) ids.insert(communicator.id);
  }
  return ids;
}

absl::Status ConnectedPlan::AllocateBuffers() {
  Bytes needed(0);
  for (const Arena& arena : plan_->arenas) needed += Serves(arena.fabric) ? arena.size : Bytes(0);
  CR_ASSIGN_OR_RETURN(const Bytes free, gpu_->FreeMemory());
  const absl::Status no_room = InputError(
      "the buffers need {} but the {} at {} has {} free; end what else runs on it, or use a GPU "
      "with more memory",
      FormatBytes(needed), gpu_->facts().name, gpu_->facts().bus_id, FormatBytes(free));
  if (needed > free) return no_room;
  arenas_.resize(plan_->arenas.size());
  for (size_t index = 0; index < arenas_.size(); ++index) {
    if (!Serves(plan_->arenas[index].fabric)) continue;
    const absl::StatusOr<GpuAddress> block = gpu_->Allocate(plan_->arenas[index].size);
    if (!block.ok()) return IsInputError(block.status()) ? no_room : block.status();
    arenas_[index] = *block;
  }
  CR_ASSIGN_OR_RETURN(barrier_buffers_, gpu_->Allocate(BarrierOffset(plan_->communicators.size())));
  return absl::OkStatus();
}

absl::Status ConnectedPlan::LowerCalls(const JobFacts& job, Notes& notes) {
  calls_.resize(plan_->calls.size());
  for (int32_t index = 0; index < std::ssize(calls_); ++index) {
    const PlannedCall& call = plan_->calls[index];
    const PlannedCommunicator& communicator = plan_->communicators[call.communicator];
    if (!Serves(communicator.fabric)) continue;
    const CallSetting setting{
        .abilities = abilities_,
        .arena = arenas_[call.arena],
        .barrier_buffer = barrier_buffers_ + BarrierOffset(call.communicator),
        .uneven_communicator = job.uneven_communicators.contains(communicator.id)};
    absl::StatusOr<std::vector<NcclOp>> ops = LowerCall(call, communicator, setting, notes);
    if (!ops.ok()) return InContext(ops.status(), DescribeCall(*plan_, index));
    calls_[index] = *std::move(ops);
  }
  return absl::OkStatus();
}

}  // namespace commreplay
