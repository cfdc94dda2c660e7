#include "replay/experiment/trials/rule_rounds.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "replay/analysis/analyse.h"
#include "replay/analysis/comparison/measurement.h"
#include "replay/analysis/statistics.h"
#include "replay/backends/nccl/settings/nccl_algorithms.h"
#include "replay/experiment/trials/runner.h"

namespace commreplay {
namespace {

// With fewer, a choice that wins nearly every round could well be no faster.
constexpr int32_t kFewestRuleRounds = 5;

RuleSetTimes TimesByShape(const Result& result) {
  const Measurement measurement = MeasurementOf(result);
  const std::vector<std::vector<double>> samples = ClassSamplesOf(result);
  std::map<CollectiveShape, ShapeTimes> by_shape;
  std::map<CollectiveShape, std::set<AlgorithmChoice>> choices;
  for (size_t index = 0; index < samples.size(); ++index) {
    const ClassTime& each = measurement.classes[index];
    if (!NcclCollectiveName(each.id.kind) || each.choices.empty()) continue;
    const CollectiveShape shape = each.shape();
    ShapeTimes& times = by_shape[shape];
    times.count += each.count;
    AddEach(samples[index], times.samples_us);
    choices[shape].insert(each.choices.begin(), each.choices.end());
  }
  RuleSetTimes times = {.step_samples_us = measurement.step_samples_us};
  for (auto& [shape, each] : by_shape) {
    each.shape = shape;
    each.choices.assign(choices[shape].begin(), choices[shape].end());
    times.calls.push_back(std::move(each));
  }
  return times;
}

}  // namespace

void ScheduleRuleSets(const Round& round, uint64_t seed, RunOptions& run) {
  GpuOptions& gpu = run.gpu;
  gpu.rule_sets.assign(round.rule_sets.begin(), round.rule_sets.end());
  for (int32_t number = 0; number < std::max(run.iterations, kFewestRuleRounds); ++number) {
    const Round within = {.stage = round.stage + " within", .number = number};
    for (const size_t set : LaunchOrder(seed, within, gpu.rule_sets.size()))
      gpu.rule_set_of_iteration.push_back(static_cast<int32_t>(set));
  }
  run.iterations = static_cast<int32_t>(gpu.rule_set_of_iteration.size());
  // The sets are judged by the log, and by the times of single calls.
  gpu.learn_choices = true;
  if (gpu.call_timing == CallTiming::kOff) gpu.call_timing = CallTiming::kAuto;
}

std::vector<RankTimings> TimingsUnder(int32_t set, const RunOptions& run,
                                      const std::vector<RankTimings>& timings) {
  std::vector<RankTimings> under_set;
  for (const RankTimings& all : timings) {
    RankTimings& own = under_set.emplace_back(RankTimings{.rank = all.rank,
                                                          .environment = all.environment,
                                                          .verified = all.verified,
                                                          .wrong_outputs = all.wrong_outputs,
                                                          .notes = all.notes});
    for (size_t iteration = 0; iteration < all.iterations.size(); ++iteration) {
      if (run.gpu.rule_set_of_iteration[iteration] == set)
        own.iterations.push_back(all.iterations[iteration]);
    }
    for (std::optional<BackendInfo>* backend :
         {&own.environment.device_backend, &own.environment.host_backend}) {
      if (*backend && set < std::ssize((*backend)->choices_by_rule_set))
        (*backend)->choices = (*backend)->choices_by_rule_set[set];
    }
  }
  return under_set;
}

std::vector<RuleSetTimes> TimesOfRuleSets(const Round& round, const RunOptions& run,
                                          const std::vector<RankTimings>& timings) {
  std::vector<RuleSetTimes> times;
  for (int32_t set = 0; set < std::ssize(run.gpu.rule_sets); ++set) {
    times.push_back(
        TimesByShape(Analyse(*round.job, *round.plan, run, TimingsUnder(set, run, timings))));
  }
  return times;
}

}  // namespace commreplay
