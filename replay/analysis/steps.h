#ifndef COMMREPLAY_REPLAY_ANALYSIS_STEPS_H_
#define COMMREPLAY_REPLAY_ANALYSIS_STEPS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "replay/result/job_step.h"
#include "trace_schema/model/workload.h"

// The rules that make one step of many. Recorded, replayed and predicted steps all follow them.

namespace commreplay {

// `spans` run from each step's start on the host to the end of its work. A step that is measured
// starts no earlier than the one before it ends.
std::vector<TimeSpan> ConsecutiveSteps(std::span<const TimeSpan> spans);

// Gathers the ranks' steps by the profiler's number.
class StepLengths {
 public:
  // `weight` is how many ranks have these steps.
  void AddRank(std::span<const Step> steps, std::span<const TimeSpan> spans, int32_t weight = 1);

  // For each step, the mean over ranks, in microseconds.
  std::map<std::optional<int64_t>, double> Means() const;
  // The mean of those that count.
  std::optional<double> Overall(const StepAverage& average) const;

 private:
  struct Total {
    double length_us = 0;
    double ranks = 0;
  };

  std::map<std::optional<int64_t>, Total> totals_;
};

// Empty unless all the rank's steps have times.
std::vector<TimeSpan> RecordedSpansOf(const RankTrace& trace);

// Of the ranks that are not inferred.
StepLengths RecordedSteps(const Workload& workload);

// Leaves out a first step that also waits for work from before the recording, or for ranks that
// began to record later, if there are others. With gradient accumulation its whole cycle goes.
StepAverage ChooseSteps(const Workload& workload, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_STEPS_H_
