#include "replay/experiment/regress/regression.h"

#include <algorithm>
#include <utility>

#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

absl::Status Judge(Trials& trials, Regression& regression) {
  const RegressDesign& design = regression.design;
  if (design.bisect) {
    CR_ASSIGN_OR_RETURN(Bisection bisection, Bisect(trials, design.baseline, design.candidates,
                                                    design.rule, design.verify));
    regression.outcomes = std::move(bisection.outcomes);
    regression.suspects = std::move(bisection.suspects);
    return absl::OkStatus();
  }
  Contest contest(trials, {.stage = "compare", .verify = design.verify}, design.baseline,
                  design.candidates, design.rule);
  CR_RETURN_IF_ERROR(contest.RunToClasses());
  regression.outcomes = contest.Outcomes();
  return absl::OkStatus();
}

const Outcome* ToReproduce(const Regression& regression) {
  const Outcome* chosen = nullptr;
  for (const Outcome& outcome : regression.outcomes) {
    if (outcome.comparison.verdict != Verdict::kSlower) continue;
    if (regression.design.bisect) return &outcome;
    if (chosen == nullptr || outcome.comparison.step->ratio > chosen->comparison.step->ratio)
      chosen = &outcome;
  }
  return chosen;
}

}  // namespace

bool Regression::Has(Ending ending) const {
  return std::ranges::find(outcomes, ending, &Outcome::ending) != outcomes.end();
}

absl::StatusOr<Regression> Regress(Trials& trials, const RegressDesign& design,
                                   const CheckedJob& job, Pace pace, Notes notes) {
  Regression regression{.design = design, .notes = std::move(notes)};
  CR_RETURN_IF_ERROR(Judge(trials, regression));
  if (const Outcome* slower = ToReproduce(regression); slower && design.wants_reproducer) {
    CR_ASSIGN_OR_RETURN(
        regression.reproducer,
        FindReproducer(trials, design.baseline, slower->candidate,
                       ExcerptsOf(job, pace, slower->comparison.classes), design.rule));
  }
  regression.trials = trials.history();
  return regression;
}

}  // namespace commreplay
