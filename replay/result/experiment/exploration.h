#ifndef COMMREPLAY_REPLAY_RESULT_EXPERIMENT_EXPLORATION_H_
#define COMMREPLAY_REPLAY_RESULT_EXPERIMENT_EXPLORATION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "replay/result/run_setup.h"
#include "trace_schema/model/kind.h"

namespace commreplay {

// What `tune` learns from launches that switch between sets of rules for the tuner plugin.

// All that a rule can know of a call.
struct CollectiveShape {
  Kind kind = Kind::kAllReduce;
  // Of the communicator. The nodes are NCCL's count.
  int32_t ranks = 0;
  int32_t nodes = 0;
  // That of the larger buffer.
  Bytes size;

  friend auto operator<=>(const CollectiveShape&, const CollectiveShape&) = default;
};

struct ShapeTimes {
  CollectiveShape shape;
  // Calls in one iteration, in all groups.
  int64_t count = 0;
  // As NCCL logged them.
  std::vector<AlgorithmChoice> choices;
  // By round: the transfer time of all those calls.
  std::vector<double> samples_us;
};

// The iterations of one launch that ran under one set. Each round has one.
struct RuleSetTimes {
  std::vector<double> step_samples_us;
  // By shape, for the collectives of which NCCL logged a choice.
  std::vector<ShapeTimes> calls;
};

struct TriedChoice {
  AlgorithmChoice asked;
  std::vector<AlgorithmChoice> logged;
  // Its time over that of NCCL's own choice. Absent unless the log shows that it ran.
  std::optional<double> ratio;
};

struct ExploredCalls {
  CollectiveShape shape;
  int64_t count = 0;
  // What NCCL chooses without a rule, and the time that one call then takes.
  std::vector<AlgorithmChoice> own;
  double own_us = 0;
  std::vector<TriedChoice> tried;
  // The one that has a rule, if any has.
  std::optional<TriedChoice> chosen;
};

// The search among algorithms, protocols and channels, under one set of variables.
struct Exploration {
  std::string variant;
  int32_t launches = 0;
  // Why it tried less than it would have. Empty if it did not. It may have finished even so.
  std::string cut_short;
  bool finished = false;
  // Those that take the most time come first.
  std::vector<ExploredCalls> calls;
  // The step with the rules over that without, within one launch. Chance flatters it.
  std::optional<double> ratio;
};

void MapFields(Codec& json, RuleSetTimes& times);
void MapFields(Codec& json, Exploration& exploration);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_EXPERIMENT_EXPLORATION_H_
