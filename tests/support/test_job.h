#ifndef COMMREPLAY_TESTS_SUPPORT_TEST_JOB_H_
#define COMMREPLAY_TESTS_SUPPORT_TEST_JOB_H_

#include <chrono>
#include <vector>

#include "replay/experiment/launch.h"
#include "replay/plan/rank_plan.h"

namespace commreplay {

// One collective, as all its members see it.
struct Collective {
  Kind kind = Kind::kAllReduce;
  DataType type = DataType::kFloat32;
  ReduceOp reduce_op = ReduceOp::kSum;
  // In elements.
  int64_t share = 16;
  int root = 0;
  // Shares differ between members, and some are empty.
  bool uneven = false;
  // One bit for each member that works in place.
  unsigned in_place_members = 0;

  Op For(int member, int group_size) const;
};

Op Send(int peer, int64_t count, int32_t tag = 0, DataType type = DataType::kFloat32);
Op Recv(int peer, int64_t count, int32_t tag = 0, DataType type = DataType::kFloat32);

// Builds the plans of a job by hand. It starts with group 0, of all ranks, and lane 1, both on
// `fabric`. Each lane has one arena, and every buffer starts one element off alignment.
class TestJob {
 public:
  static constexpr int kWorld = 0;
  static constexpr int32_t kLane = 1;

  explicit TestJob(int ranks, Fabric fabric = Fabric::kDevice);

  int AddGroup(const std::vector<int>& members, Fabric fabric = Fabric::kDevice);
  // On every rank.
  int32_t AddLane(Fabric fabric = Fabric::kDevice);

  // These two return the node's index.
  int32_t AddNode(int rank, PlanNode node);
  int32_t AddCall(int rank, const std::vector<Op>& ops, int group = kWorld, int32_t lane = kLane);

  // One call on each member.
  void AddCollectives(const std::vector<Collective>& batch, int group = kWorld,
                      int32_t lane = kLane);

  // For the calls that follow.
  void set_blocking(bool blocking) { blocking_ = blocking; }

  int32_t LastNode(int rank) const { return static_cast<int32_t>(plans_[rank].nodes.size()) - 1; }
  int ranks() const { return static_cast<int>(plans_.size()); }
  std::vector<RankPlan>& plans() { return plans_; }

 private:
  std::vector<RankPlan> plans_;
  std::vector<std::vector<int>> groups_;
  bool blocking_ = false;
};

// Runs the test worker, whose ranks yield their cores, since tests share them.
LaunchOptions TestLaunch(const std::filesystem::path& scratch_directory);

// One verifying and one timed pass.
RunOptions TestRun(BackendChoice backend = BackendChoice::kMpi);

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_SUPPORT_TEST_JOB_H_
