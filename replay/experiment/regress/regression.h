#ifndef COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REGRESSION_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REGRESSION_H_

#include <optional>
#include <string>
#include <vector>

#include "replay/experiment/regress/bisect.h"
#include "replay/experiment/regress/reproducer.h"

namespace commreplay {

// What `regress` is asked.
struct RegressDesign {
  Variant baseline;
  // At least one. For a bisection they are the releases, the oldest first.
  std::vector<Variant> candidates;
  ContestRule rule;
  bool bisect = false;
  bool verify = false;
  bool wants_reproducer = true;
};

// What it found.
struct Regression {
  RegressDesign design;
  // Of the candidates that were tried, in their order.
  std::vector<Outcome> outcomes;
  // See Bisection::suspects.
  std::vector<Variant> suspects;
  // Present if one was wanted and a candidate is slower. It is for the slowest candidate, or for
  // the first release that is known to be slower.
  std::optional<Reproducer> reproducer;
  // The command line that runs the reproducer, if there is a file.
  std::string reproduce_command;
  std::vector<Trial> trials;
  // Of the job and the variants. Those of the launches are in the comparisons.
  Notes notes;

  Verdict verdict() const { return OverallVerdict(outcomes); }
  bool Has(Ending ending) const;
};

absl::StatusOr<Regression> Regress(Trials& trials, const RegressDesign& design,
                                   const CheckedJob& job, Pace pace, Notes notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REGRESSION_H_
