#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_COMMUNICATORS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_COMMUNICATORS_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "replay/backends/coordinator.h"
#include "replay/backends/nccl/calls/nccl_library.h"
#include "replay/backends/nccl/runtime/gpu.h"
#include "replay/plan/rank_plan.h"

namespace commreplay {

// A rank's NCCL communicators.
class Communicators {
 public:
  Communicators(std::shared_ptr<Gpu> gpu, const NcclLibrary& nccl);
  Communicators(const Communicators&) = delete;
  Communicators& operator=(const Communicators&) = delete;
  ~Communicators();

  // Creates the plan's communicators that are on one of `fabrics`, and makes every connection that
  // `calls`, which is indexed as the plan's, will need. All ranks call it together, and all return
  // if one fails.
  absl::Status Connect(const RankPlan& plan, std::span<const Fabric> fabrics,
                       const std::vector<std::vector<NcclOp>>& calls, Coordinator& coordinator);

  // By index into RankPlan::communicators.
  NcclComm operator[](int32_t index) const;

  absl::Status AsyncError() const;

  // Ends whatever is queued on them. They cannot be used afterwards.
  void Abort();

 private:
  struct State;

  // Shared with the thread that connects, which is left behind if it is stuck in NCCL.
  std::shared_ptr<State> state_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_COMMUNICATORS_H_
