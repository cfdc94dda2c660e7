#ifndef COMMREPLAY_REPLAY_DOCTOR_PAIR_ROUNDS_H_
#define COMMREPLAY_REPLAY_DOCTOR_PAIR_ROUNDS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/doctor/diagnosis.h"
#include "replay/plan/planner.h"

namespace commreplay {

// Finds a slow host, adapter or link. In each round the hosts form disjoint pairs, and each rank
// exchanges a message with the one in its place on the other host.
class PairRounds {
 public:
  // `hosts` is by rank.
  PairRounds(const std::vector<std::string>& hosts, RunOptions run);

  // False with too few hosts, and once there is an answer. What seems slow is timed a second time.
  bool needs_launch() const { return needs_launch_; }
  const std::vector<RankPlan>& plans() const { return plan_.ranks; }
  const RunOptions& options() const { return options_; }
  void Add(absl::StatusOr<std::vector<RankTimings>> timings);

  void Report(Diagnosis& diagnosis) const;

 private:
  RunOptions options_;
  CheckedJob job_;
  JobPlan plan_;
  bool needs_launch_ = false;
  PairTimes times_;
  int launches_ = 0;
  bool on_mocks_ = false;
  absl::Status fault_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_DOCTOR_PAIR_ROUNDS_H_
