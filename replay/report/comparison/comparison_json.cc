#include "replay/report/comparison/comparison_json.h"

#include "replay/analysis/statistics.h"
#include "replay/report/environment_json.h"

namespace commreplay {
namespace {

Json ClassToJson(const ClassChange& change) {
  Json entry = {{"group", change.id.group},
                {"first_rank", change.id.first_rank.value()},
                {"kind", Name(change.id.kind)},
                {"bytes", change.id.size.value()},
                {"count", change.count},
                {"baseline_us", change.baseline_us},
                {"candidate_us", change.candidate_us},
                {"tested", change.tested},
                {"changed", change.changed},
                {"share", change.share},
                {"baseline_choices", ToJson(change.baseline_choices)},
                {"candidate_choices", ToJson(change.candidate_choices)}};
  entry.update(ToJson(change.estimate));
  return entry;
}

Json StepToJson(const Comparison& comparison) {
  if (!comparison.step) return nullptr;
  Json step = ToJson(*comparison.step);
  step["baseline_us"] = OrNull(Median(comparison.baseline_us));
  step["candidate_us"] = OrNull(Median(comparison.candidate_us));
  step["baseline_samples_us"] = comparison.baseline_us;
  step["candidate_samples_us"] = comparison.candidate_us;
  return step;
}

Json ChangeToJson(const EnvironmentChange& change) {
  return {{"name", change.name},
          {"baseline", OrNull(change.baseline)},
          {"candidate", OrNull(change.candidate)}};
}

}  // namespace

Json ToJson(const RatioEstimate& estimate) {
  return {
      {"ratio", estimate.ratio}, {"low", OrNull(estimate.low)}, {"high", OrNull(estimate.high)}};
}

Json ToJson(const Comparison& comparison) {
  const ComparisonRule& rule = comparison.rule;
  const bool by_allowance = comparison.method == Method::kAllowance;
  return {{"verdict", Name(comparison.verdict)},
          {"method", Name(comparison.method)},
          {"threshold", rule.threshold},
          {"error_rate", by_allowance ? Json() : Json(rule.error_rate)},
          {"launch_noise", by_allowance ? Json(rule.launch_noise) : Json()},
          {"quantity", comparison.quantity},
          {"step", StepToJson(comparison)},
          {"transfer", comparison.transfer ? ToJson(*comparison.transfer) : Json()},
          {"classes", ListOf(comparison.classes, ClassToJson)},
          {"environment", ListOf(comparison.environment, ChangeToJson)},
          {"notes", ToJson(comparison.notes)}};
}

Json ToJson(const NamedComparison& named) {
  Json entry = {{"baseline", named.baseline},
                {"candidate", named.candidate},
                {"answer", Answer(named)},
                {"error", OrNull(named.error)}};
  entry.update(ToJson(named.comparison));
  if (named.error) entry["verdict"] = Name(Verdict::kInconclusive);
  return entry;
}

std::string ComparisonDocument(const NamedComparison& named) {
  Json document = NewDocument("compare", {});
  document.update(ToJson(named));
  return Serialise(document);
}

}  // namespace commreplay
