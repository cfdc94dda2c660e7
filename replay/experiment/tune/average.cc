#include "replay/experiment/tune/average.h"

#include <algorithm>
#include <array>
#include <utility>

#include "replay/experiment/trials/altered_trials.h"
#include "replay/experiment/trials/digest.h"
#include "replay/plan/planner.h"
#include "trace_schema/model/status.h"
#include "trace_schema/transform/reduce_ops.h"

namespace commreplay {
namespace {

// Whether the log shows that each reduction ran as it did with a sum.
bool RanAsWithSum(const Trial& trial, const Comparison& with_sum,
                  std::vector<AlgorithmChoice> ClassChange::* side) {
  if (!trial.measurement) return false;
  return std::ranges::all_of(trial.measurement->classes, [&](const ClassTime& each) {
    if (!Info(each.id.kind).reduces || each.group_size == 1) return true;
    const auto summed = std::ranges::find(with_sum.classes, each.id, &ClassChange::id);
    return !each.choices.empty() && summed != with_sum.classes.end() &&
           (*summed).*side == each.choices;
  });
}

void Reject(Fault fault, Confirmation& winner) {
  fault.message = "with average in place of the assumed sums, " + fault.message;
  winner.answer = fault.first_line();
  winner.fault = std::move(fault);
  winner.comparison.reset();
}

void Judge(const Confirmation& averaged, Confirmation& winner) {
  if (averaged.fault) return Reject(*averaged.fault, winner);
  if (averaged.beats_default()) {
    winner.with_average = fmt::format("It also wins if the job averages: {}.", averaged.answer);
    return;
  }
  const std::optional<Comparison>& comparison = averaged.comparison;
  if (!comparison || !comparison->step ||
      comparison->step->ratio > 1 + comparison->rule.threshold) {
    return Reject({Fault::Cause::kLosesWithAverage,
                   averaged.answer + "; if the job does sum, say so with --reduce-op sum"},
                  winner);
  }
  winner.with_average = fmt::format(
      "The gain is shown only if the job sums, which the trace does not say. If it averages, {}; "
      "then tune again with --reduce-op avg.",
      averaged.answer);
}

}  // namespace

bool HasAssumedSumOnGpus(const CheckedJob& job) {
  for (const RankTrace& trace : job.workload.ranks) {
    for (const Call& call : trace.calls()) {
      const Group& group = job.workload.GroupOf(trace, call);
      if (group.fabric != Fabric::kDevice || group.size() == 1) continue;
      if (std::ranges::any_of(call.ops, [](const Op& op) {
            return Info(op.kind).reduces && op.reduce_op_assumed && IsFloatingPoint(op.type);
          }))
        return true;
    }
  }
  return false;
}

absl::Status TryWithAverage(const CheckedJob& job, Pace pace, const ConfirmOptions& options,
                            Trials& trials, Confirmation& winner) {
  const GivenReduceOp average = {.op = ReduceOp::kAverage};
  CR_ASSIGN_OR_RETURN(Workload workload, GiveReduceOps(job.workload, {&average, 1}));
  CR_ASSIGN_OR_RETURN(const CheckedJob averaging, CheckJob(std::move(workload)));
  const JobPlan plan = PlanJob(averaging, pace);
  AlteredTrials of_average(trials, [&](Round& round) {
    round.job = &averaging;
    round.plan = &plan;
  });

  // One round settles it where the op makes no difference to NCCL.
  const std::array sides = {Variant{.name = kDefaultVariant}, winner.variant};
  const std::string stage = fmt::format("average-{:.8}", DigestOf(winner.variant.name));
  CR_ASSIGN_OR_RETURN(const std::vector<Trial> pair,
                      of_average.Run({.stage = stage, .verify = true}, sides));
  if (std::optional<Fault> fault = FaultOf(pair[1], winner.variant)) {
    Reject(*std::move(fault), winner);
  } else if (RanAsWithSum(pair[0], *winner.comparison, &ClassChange::baseline_choices) &&
             RanAsWithSum(pair[1], *winner.comparison, &ClassChange::candidate_choices)) {
    winner.with_average =
        "The gain also holds if the job averages, since NCCL then makes the same choices.";
  } else {
    CR_ASSIGN_OR_RETURN(const Confirmation averaged,
                        Confirm(winner.variant, "-average", options, of_average));
    Judge(averaged, winner);
  }
  return absl::OkStatus();
}

}  // namespace commreplay
