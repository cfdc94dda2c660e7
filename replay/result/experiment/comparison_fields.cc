// How a comparison is stored.

#include "replay/result/experiment/comparison.h"

namespace commreplay {

std::string_view Name(Verdict verdict) {
  return WordFor(verdict, {"faster", "slower", "same", "inconclusive"});
}
std::string_view Name(Method method) {
  return WordFor(method, {"paired", "rank_sum", "allowance", "identical"});
}

void MapFields(Codec& json, RatioEstimate& estimate) {
  json("ratio", estimate.ratio);
  json("low", estimate.low);
  json("high", estimate.high);
}

static void MapFields(Codec& json, ClassChange& change) {
  MapFields(json, change.id);
  json("count", change.count);
  json("baseline_us", change.baseline_us);
  json("candidate_us", change.candidate_us);
  json("tested", change.tested);
  json("changed", change.changed);
  json("share", change.share);
  json.NullIfEmpty("baseline_choices", change.baseline_choices);
  json.NullIfEmpty("candidate_choices", change.candidate_choices);
  MapFields(json, change.estimate);
}

static void MapFields(Codec& json, EnvironmentChange& change) {
  json("name", change.name);
  json("baseline", change.baseline);
  json("candidate", change.candidate);
}

void MapFigures(Codec& json, Comparison& comparison) {
  json("verdict", comparison.verdict);
  json("method", comparison.method);
  json("threshold", comparison.rule.threshold);
  const bool by_allowance = comparison.method == Method::kAllowance;
  json.NullUnless(!by_allowance, "error_rate", comparison.rule.error_rate);
  json.NullUnless(by_allowance, "launch_noise", comparison.rule.launch_noise);
  json("quantity", comparison.quantity);
  json("step", comparison.step, [&](Codec& step, RatioEstimate& estimate) {
    MapFields(step, estimate);
    step("baseline_us", comparison.baseline_median_us);
    step("candidate_us", comparison.candidate_median_us);
    step("baseline_samples_us", comparison.baseline_us);
    step("candidate_samples_us", comparison.candidate_us);
  });
  json("transfer", comparison.transfer);
  json("classes", comparison.classes);
  json("environment", comparison.environment);
}

void MapFields(Codec& json, Comparison& comparison) {
  json("baseline", comparison.baseline);
  json("candidate", comparison.candidate);
  json("answer", comparison.answer);
  json.NullIfEmpty("error", comparison.error);
  MapFigures(json, comparison);
}

}  // namespace commreplay
