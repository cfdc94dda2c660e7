#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_COMMUNICATORS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_COMMUNICATORS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "replay/backends/backend_info.h"
#include "replay/backends/gpu/gpu.h"
#include "replay/backends/nccl/calls/call_buffers.h"
#include "replay/backends/nccl/calls/log_lines.h"
#include "replay/backends/nccl/calls/nccl_library.h"
#include "replay/backends/nccl/calls/rule_sets.h"
#include "replay/coordinator/coordinator.h"
#include "replay/plan/rank_plan.h"

namespace commreplay {

// A rank's NCCL communicators.
class Communicators {
 public:
  struct Needs {
    // Indexed as the plan's.
    const std::vector<std::vector<NcclOp>>& calls;
    const CallBuffers& buffers;
    std::span<const CommunicatorSetting> settings;
    const RuleSets& rule_sets;
  };
  using Choices = decltype(BackendInfo::choices);

  // `on_progress` is called whenever any rank has come further in connecting, and as this one
  // ends each communicator.
  Communicators(std::shared_ptr<Gpu> gpu, const NcclLibrary& nccl,
                std::function<void()> on_progress);
  Communicators(const Communicators&) = delete;
  Communicators& operator=(const Communicators&) = delete;
  ~Communicators();

  // Creates the plan's communicators that are on one of `fabrics`, registers their buffers, and
  // makes every connection that the calls will need. All ranks call it together, and all return if
  // one fails.
  absl::Status Connect(const RankPlan& plan, std::span<const Fabric> fabrics, const Needs& needs,
                       Coordinator& coordinator);

  // What the library logged as it connected. Only a communicator's first member does. There is an
  // entry for each set of rules, or else one.
  const std::vector<Choices>& choices() const;
  // By index into RankPlan::communicators.
  const LoggedCommunicator& logged(int32_t index) const;
  bool DeclinedARegistration() const;

  // By index into RankPlan::communicators.
  NcclComm operator[](int32_t index) const;

  absl::Status AsyncError() const;

  // Ends whatever is queued on them. They cannot be used afterwards.
  void Abort();

 private:
  struct State;

  // Shared with the thread that connects, which is left behind if it is stuck in NCCL.
  std::shared_ptr<State> state_;
  const std::function<void()> on_progress_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_COMMUNICATORS_H_
