#ifndef COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REGRESS_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REGRESS_H_

#include <vector>

#include "replay/experiment/regress/rounds.h"
#include "trace_schema/link/checked_job.h"

namespace commreplay {

// What `regress` is asked.
struct RegressDesign {
  Variant baseline;
  // At least one. For a bisection they are the releases, the oldest first.
  std::vector<Variant> candidates;
  StoppingRule rule;
  bool bisect = false;
  bool verify = false;
  bool wants_reproducer = true;
  // Whether a budget that cannot give a verdict, or a candidate without effect, is an input error.
  bool refuses_futile = true;
};

// With a lower `max_rounds`, the design can give no verdict.
int32_t FewestRoundsFor(const RegressDesign& design);

// At the candidate's rate, this many rounds have one 19 times out of 20. It is 0 if none was slow.
int32_t RoundsToSeeSlowLaunch(const LaunchModes& modes);

// All that must stay the same for an experiment to resume.
std::string DefinitionOf(const RegressDesign& design);

// Slower if any is; else inconclusive if any is; else faster if any is.
Verdict OverallVerdict(std::span<const Outcome> outcomes);

// `notes` are those of the job and the variants.
absl::StatusOr<Regression> Regress(Trials& trials, const RegressDesign& design,
                                   const CheckedJob& job, Pace pace, Notes notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REGRESS_H_
