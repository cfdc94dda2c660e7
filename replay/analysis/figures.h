#ifndef COMMREPLAY_REPLAY_ANALYSIS_FIGURES_H_
#define COMMREPLAY_REPLAY_ANALYSIS_FIGURES_H_

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "replay/analysis/steps.h"
#include "replay/result/result.h"
#include "trace_schema/link/match/matching.h"

// The rules that turn times into figures. Recorded and replayed times go through the same ones.

namespace commreplay {

CallClass ClassOf(const Workload& workload, const Matching& matching, const Match& match);

// On the job's clock. Where only durations are recorded, all members are taken to end at 0.
std::optional<TimeSpan> RecordedTimeOf(const Workload& workload, CallRef call);

// When a rank's part in a call ran, on the job's clock; nothing if that is unknown.
using TimeOfCall = absl::FunctionRef<std::optional<TimeSpan>(CallRef)>;

// On devices the transfer is the shortest duration; on hosts, where buffering lets a member leave
// early, it is the span. A send or receive waits only for its own partners. Absent without times.
std::optional<CallFigures> MeasureCall(const Workload& workload, const Matching& matching,
                                       const Match& match, Fabric timed_on, TimeOfCall time_of);

class LateRanks {
 public:
  void Add(const CallFigures& call);
  void Add(const LateRank& more);
  std::vector<LateRank> WorstFirst() const;

 private:
  std::map<GlobalRank, LateRank> by_rank_;
};

// The bytes of several classes over their time, and the range of their own bus bandwidths.
struct JointBandwidth {
  double bus = 0;
  double low = 0;
  double high = 0;
  bool lower_bound = false;
};
std::optional<JointBandwidth> JointBandwidthOf(std::span<const ClassResult* const> classes,
                                               RunSide side);

struct RecordedFigures {
  // By match.
  std::vector<std::optional<CallFigures>> calls;
  std::map<std::optional<int64_t>, double> steps;
  // Absent where nothing was timed.
  std::optional<Totals> totals;
  Notes notes;
  // For the recording and all that is compared with it.
  StepAverage step_average;
};

// Inferred ranks are left out.
RecordedFigures MeasureRecording(const Workload& workload, const Matching& matching);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_FIGURES_H_
