// How a comparison is stored.

#include "replay/result/experiment/comparison.h"

#include "fmt/format.h"
#include "trace_schema/model/text.h"

namespace commreplay {

std::string_view Name(Verdict verdict) {
  return WordFor(verdict, {"faster", "slower", "same", "inconclusive"});
}
std::string_view Name(Method method) {
  return WordFor(method, {"paired", "rank_sum", "allowance", "identical"});
}

static std::optional<double> RateOf(int64_t count, int64_t total) {
  if (total <= 0) return std::nullopt;
  return static_cast<double>(count) / static_cast<double>(total);
}

std::string FormatTimeChange(double micros) {
  return (micros < 0 ? "-" : "+") + FormatMicros(std::abs(micros));
}

std::string FormatRate(int64_t count, int64_t total) {
  const double percent = 100 * RateOf(count, total).value_or(0);
  return percent < 10 ? fmt::format("{:.2g}%", percent) : fmt::format("{:.0f}%", percent);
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

static void MapFields(Codec& json, SideLaunches& side) {
  json("tried", side.tried);
  json("hung", side.hung);
  json("failed", side.failed);
  json("compared", side.compared);
  json("slow", side.slow);
  json.Derived("hang_rate", RateOf(side.hung, side.tried));
  json.Derived("failure_rate", RateOf(side.failed, side.tried));
  json.Derived("slow_rate", RateOf(side.slow, side.compared));
  json("usual_us", side.usual_us);
  json("slow_us", side.slow_us);
  json("mean_us", side.mean_us);
}

static void MapFields(Codec& json, LaunchModes& modes) {
  json("baseline", modes.baseline);
  json("candidate", modes.candidate);
  const bool has_times = modes.candidate.mean_us.has_value();
  json.NullUnless(has_times, "usual", modes.usual);
  json.NullUnless(has_times, "mean", modes.mean);
  json.NullUnless(has_times, "highest_slow_rate", modes.highest_slow_rate);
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
  json.IfPresent("by_mean", comparison.by_mean);
  json.IfPresent("launches", comparison.launches);
  json("transfer", comparison.transfer);
  json("classes", comparison.classes);
  json("environment", comparison.environment);
  if (json.reading() || comparison.recordings) json.IfPresent("recordings", comparison.recordings);
}

void MapFields(Codec& json, Comparison& comparison) {
  json("baseline", comparison.baseline);
  json("candidate", comparison.candidate);
  json("answer", comparison.answer);
  json.NullIfEmpty("error", comparison.error);
  json.IfPresent("fail_on_inconclusive", comparison.rule.fails_inconclusive);
  MapFigures(json, comparison);
}

}  // namespace commreplay
