#ifndef COMMREPLAY_REPLAY_SIMULATE_BASIS_H_
#define COMMREPLAY_REPLAY_SIMULATE_BASIS_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "replay/analysis/figures.h"
#include "replay/simulate/costs.h"

// Finds the job behind a recording: how much of the host's gaps the recorders caused.

namespace commreplay {

enum class End : uint8_t {
  kLow,   // A GPU job's host never limits it. A CPU job's loses the most that recording can cost.
  kHigh,  // The recording.
};

class JobBasis {
 public:
  // Checks that the graph gives back its recording, and fits the host's gaps to the job's own step
  // if that is known. A transformed job brings both from before. The arguments outlive this.
  JobBasis(const CheckedJob& job, const RecordedFigures& recorded);

  // If the job's own step is known, both ends give that step.
  double HostCutAt(End end) const { return end == End::kLow ? low_cut_ : high_cut_; }
  // With `low` and `high`, if there are recorded transfer times and the graph is sound.
  const OwnStep& own_step() const { return own_step_; }
  // The same for the job as it is now, which a transform may have changed.
  const Bounds& step_us() const { return step_us_; }
  bool misses_recording() const { return misses_recording_; }
  // On the check and the fit.
  const Notes& notes() const { return notes_; }

  // The graph's step in microseconds. A scale of 0 makes communication free.
  double StepUs(CostModel& costs, double scale, double host_cut) const;
  // The same at both ends.
  Bounds StepsUs(CostModel& costs, double scale) const;

 private:
  void CheckRecordingComesBack(double graph_us);
  void Fit(double uncut_us);
  void Forget(std::string_view why);
  void MeasureEnds(double uncut_us);

  const CheckedJob& job_;
  const RecordedFigures& recorded_;
  const bool uses_gpus_;
  // The recorded transfer times; null if there are none.
  std::unique_ptr<CostModel> costs_;
  OwnStep own_step_;
  Bounds step_us_;
  double low_cut_ = 0;
  double high_cut_ = 0;
  bool misses_recording_ = false;
  Notes notes_;
};

// The part of `whole_us` that `left_us` saves: the least and the most over the two ends.
Bounds FractionSaved(const Bounds& left_us, const Bounds& whole_us);

// Says that the two ends of `what` differ, why, and how to settle it. `sequel` follows.
Note HostLimitsRecording(const Workload& workload, std::string_view what, const Bounds& step_us,
                         std::string_view sequel);

// Makes `job` run as its own step has it, or else at `end`.
CheckedJob AtOwnStep(CheckedJob job, End end);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_BASIS_H_
