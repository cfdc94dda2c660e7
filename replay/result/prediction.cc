#include "replay/result/prediction.h"
#include "fmt/ranges.h"

#include <algorithm>
#include <cmath>

namespace commreplay {

std::string_view Name(PathSegment::Work work) {
  return WordFor(work, {"late start", "host", "device", "transfer"});
}

std::optional<double> Prediction::Headroom() const {
  const std::optional<double> left = Ratio(free_step_us, predicted.step_us);
  return left ? std::optional(std::max(1 - *left, 0.0)) : std::nullopt;
}

std::vector<StepResult> Prediction::Steps() const {
  std::vector<StepResult> steps;
  for (const auto& [number, predicted_us] : predicted_steps) {
    steps.push_back({.number = number, .replayed_us = predicted_us});
    if (recorded_steps.contains(number)) steps.back().recorded_us = recorded_steps.at(number);
  }
  return steps;
}

std::vector<Group> Prediction::Groups() const {
  std::vector<Group> all;
  for (const GroupPrediction& each : groups) all.push_back(each.group);
  return all;
}

std::string Prediction::DescribeScales() const {
  std::vector<std::string> parts;
  if (transfer_scale != 1) parts.push_back(fmt::format("by {}", transfer_scale));
  for (const GroupScale& scale : group_scales)
    parts.push_back(fmt::format("by {} on {}", scale.factor, scale.name));
  if (parts.empty()) return "";
  return fmt::format(", with transfer times multiplied {}", fmt::join(parts, " and "));
}

std::string_view Prediction::NetworkOfHeadroom() const {
  constexpr double kSame = 0.01;
  const double own = 1 - Ratio(free_communication_step_us.high, predicted_step_us.high).value_or(1);
  const auto is_own = [&](std::optional<double> end) {
    return std::abs(end.value_or(own) - own) < kSame;
  };
  return is_own(job_headroom.low) || is_own(job_headroom.high) ? "" : " on its unchanged network";
}

std::map<PathSegment::Work, double> Prediction::CriticalPathTotalsUs() const {
  std::map<PathSegment::Work, double> totals;
  for (const PathStretch& stretch : critical_path) {
    totals[stretch.segment.work] += ToMicros(stretch.segment.span.duration());
  }
  return totals;
}

void MapJobOfPrediction(Codec& summary, Prediction& prediction) {
  if (summary.reading() && !summary.Has("job")) {
    // The first release knew only the high end.
    const auto alone = [](std::optional<double> figure) { return Bounds{figure, figure}; };
    prediction.job_headroom = alone(prediction.Headroom());
    prediction.predicted_step_us = alone(prediction.predicted.step_us);
    prediction.free_communication_step_us = alone(prediction.free_step_us);
    return;
  }
  summary.Nested("job", [&](Codec& job) {
    MapFields(job, prediction.job);
    job("headroom", prediction.job_headroom);
    job("predicted_step_us", prediction.predicted_step_us);
    job("free_communication_step_us", prediction.free_communication_step_us);
  });
}

void MapStepsOfPrediction(Codec& json, Prediction& prediction) {
  std::vector<StepResult> steps = prediction.Steps();
  json("steps", steps, [](Codec& entry, StepResult& step) {
    entry("step", step.number);
    MapTime(entry, "recorded_us", step.recorded_us);
    MapTime(entry, "predicted_us", step.replayed_us);
  });
  if (!json.reading()) return;
  for (const StepResult& step : steps) {
    prediction.predicted_steps[step.number] = step.replayed_us;
    if (step.recorded_us) prediction.recorded_steps[step.number] = *step.recorded_us;
  }
}

void MapDetailOfPrediction(Codec& json, Prediction& prediction) {
  if (json.reading() && !json.IsNull("calls")) {
    prediction.detail = Result{.groups = prediction.Groups()};
  }
  if (!prediction.detail) {
    for (const char* key : {"classes", "calls", "all_to_all", "ranks"}) {
      json.Derived(key, std::optional<bool>());
    }
    return;
  }
  MapCallsAndRanks(json, *prediction.detail, /*iterations=*/1);
  if (!json.reading()) return;
  prediction.all_calls_recorded = std::ranges::all_of(
      prediction.detail->calls, [](const CallResult& call) { return call.recorded.has_value(); });
}

}  // namespace commreplay
