#ifndef COMMREPLAY_TESTS_REPLAY_BACKENDS_NCCL_SCRIPTED_RANK_H_
#define COMMREPLAY_TESTS_REPLAY_BACKENDS_NCCL_SCRIPTED_RANK_H_

#include <memory>
#include <string>
#include <vector>

#include "replay/backends/backend.h"
#include "replay/backends/gpu_options.h"
#include "replay/coordinator/coordinator.h"

namespace commreplay {

// One rank of a test: it writes its own plan, and drives the NCCL back end on the mocks through
// it with no engine. The plan has lanes 1 and 2, and communicators 0 and 1 of all ranks.
class ScriptedRank {
 public:
  explicit ScriptedRank(Coordinator& coordinator);

  int rank() const { return plan.rank.value(); }
  int size() const { return plan.world_size; }

  // With `count` elements in a share.
  Op Even(Kind kind, int64_t count, DataType type = DataType::kFloat32, int root_or_peer = 0) const;

  // Each adds a node and returns its index. A call gets an arena of its own.
  int32_t Call(const std::vector<Op>& ops, int32_t lane = 1, int32_t communicator = 0);
  int32_t Wait(PlanNode::Action action, Nanos duration, int32_t lane = 1);

  absl::Status Prepare();
  // The three parts of an iteration.
  absl::Status Begin(DataHooks* hooks = nullptr);
  absl::Status SubmitAll();
  absl::Status Finish();
  absl::Status RunPass(DataHooks* hooks = nullptr);
  // Prepares, and expects a timed and a verifying iteration to succeed.
  void RunAndVerify();

  std::vector<std::string> NoteTexts() const;

  // The library is always the mock.
  GpuOptions options{.learn_choices = false};
  RankPlan plan;
  Notes notes;
  // By node, of the latest pass.
  std::vector<TimeSpan> spans;
  std::unique_ptr<Backend> backend;

 private:
  Coordinator& coordinator_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_REPLAY_BACKENDS_NCCL_SCRIPTED_RANK_H_
