#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_CONNECTED_PLAN_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_CONNECTED_PLAN_H_

#include <functional>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "replay/backends/backend_info.h"
#include "replay/backends/gpu_options.h"
#include "replay/backends/nccl/calls/communicators.h"
#include "replay/backends/nccl/calls/lowering.h"
#include "replay/backends/nccl/calls/rank_facts.h"
#include "replay/coordinator/coordinator.h"

namespace commreplay {

// A rank's calls, ready to be issued: lowered for the loaded library, with buffers, and on
// communicators that have made their connections.
class ConnectedPlan {
 public:
  // `coordinator` outlives it. `on_progress` is as for OpenNcclBackend.
  ConnectedPlan(std::shared_ptr<Gpu> gpu, const NcclLibrary& nccl, const GpuOptions& options,
                Coordinator& coordinator, const std::function<void()>& on_progress);

  // All ranks call it together, and all fail if one does. `prepare_alone` runs once the buffers
  // exist and before any communicator does, which is the time to allocate.
  absl::Status Prepare(const RankPlan& plan, std::span<const Fabric> fabrics, Notes& notes,
                       absl::FunctionRef<absl::Status()> prepare_alone);
  // Prepare failed while NCCL may have had work on the GPU.
  bool failed_to_connect() const { return connecting_; }

  const RuleSets& rule_sets() const { return rule_sets_; }
  const Abilities& abilities() const { return abilities_; }
  // Where the offsets of a call count from.
  GpuAddress buffers(int32_t call) const { return buffers_.of_call(call); }

  absl::Status ZeroBuffers(GpuStream stream);
  absl::Status Issue(int32_t call, GpuStream stream) const {
    return nccl_.Issue(calls_[call], communicators_[plan_->calls[call].communicator], stream);
  }
  absl::Status AsyncError() const { return communicators_.AsyncError(); }
  void Abort();

  // What is known of the library.
  BackendInfo Info() const;

 private:
  bool Serves(Fabric fabric) const;
  std::set<std::string> GroupNames() const;
  absl::Status CheckOptions(const JobFacts& job) const;
  absl::Status Connect(const JobFacts& job, Notes& notes,
                       absl::FunctionRef<absl::Status()> prepare_alone);
  absl::Status AllocateBuffers(const WindowLayout& windows, Notes& notes);
  void LearnTransports(const JobFacts& job);
  absl::Status WithLoggedWarnings(const absl::Status& failure) const;
  void NoteWhatTookEffect(Notes& notes) const;
  // If so, the library has logged a choice on this rank.
  bool LeadsAReduction() const;
  absl::Status LowerCalls(const JobFacts& job, Notes& notes);

  const std::shared_ptr<Gpu> gpu_;
  const NcclLibrary nccl_;
  const GpuOptions options_;
  Coordinator& coordinator_;
  CallBuffers buffers_;
  Communicators communicators_;

  const RankPlan* plan_ = nullptr;
  std::vector<Fabric> fabrics_;
  Abilities abilities_;
  // Indexed as in the plan.
  std::vector<std::vector<NcclOp>> calls_;
  GpuAddress barrier_buffers_{};
  RuleSets rule_sets_;
  // Under each set of rules, or else one entry. The first are those of a run that never switches.
  std::vector<Communicators::Choices> choices_ = {{}};
  std::vector<CommunicatorTransports> transports_;
  std::vector<TransportFault> transport_faults_;
  bool connecting_ = false;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_CONNECTED_PLAN_H_
