#include "replay/sweep/sweep_analysis.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "replay/analysis/caveats.h"
#include "replay/analysis/figures.h"
#include "replay/analysis/machines/expected.h"
#include "replay/analysis/statistics.h"
#include "replay/analysis/transports.h"
#include "replay/backends/registry/registry.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

Spread SpreadOf(std::vector<double> samples) {
  std::ranges::sort(samples);
  const auto at = [&](double fraction) { return Quantile(samples, fraction).value(); };
  return {samples.front(), at(0.5), at(0.75), at(0.95), samples.back()};
}

class RowMeter {
 public:
  RowMeter(const SweepJob& job, const RunOptions& options, const std::vector<RankTimings>& timings)
      : job_(job),
        settings_(job.sweep.settings),
        timings_(timings),
        by_call_(settings_.blocking && options.gpu.call_timing != CallTiming::kOff) {}

  RowResult Measure(size_t index) const {
    const SweepRow& row = job_.sweep.rows[index];
    RowResult result{.row = row, .uneven = !UnevenShares(settings_, row).empty()};
    std::vector<double> of_all_members;
    std::set<AlgorithmChoice> choices;
    for (const Group& group : job_.groups) {
      std::vector<double> slowest;
      for (int32_t member = 0; member < group.size(); ++member) {
        const RowPlace& place = job_.places[member][index];
        if (place.calls.empty()) continue;
        const int32_t rank = group.members[member].value();
        const std::vector<double> own = TimesOf(rank, place);
        slowest.resize(own.size());
        std::ranges::transform(slowest, own, slowest.begin(), std::ranges::max);
        of_all_members.insert(of_all_members.end(), own.begin(), own.end());
        AddChoices(rank, place, choices);
      }
      result.samples_us.insert(result.samples_us.end(), slowest.begin(), slowest.end());
    }
    result.choices.assign(choices.begin(), choices.end());
    result.time_us = SpreadOf(result.samples_us);
    result.mean_us = Mean(of_all_members).value();
    result.bus_size = BusSize(index);
    const Kind kind = row.series.call.kind;
    result.bandwidth = BandwidthOf({0, kind, row.size, result.bus_size}, result.time_us.p50);
    // The bus size is in whole bytes, and follows the busiest member of an uneven call.
    if (result.bandwidth && kind != Kind::kSend) {
      result.bandwidth->bus = result.bandwidth->algorithm * BusFactor(kind, settings_.group_size());
    }
    return result;
  }

 private:
  // For each iteration and burst, the time of one call.
  std::vector<double> TimesOf(int32_t rank, const RowPlace& place) const {
    const size_t bursts = place.burst_steps.size();
    const double calls_of_burst = settings_.timed_calls / static_cast<double>(bursts);
    std::vector<double> times;
    for (const PassTimings& iteration : timings_[rank].iterations) {
      for (size_t burst = 0; burst < bursts; ++burst) {
        const int32_t step = place.burst_steps[burst];
        const int32_t call = place.calls[settings_.warmup_calls + burst];
        const Nanos length = by_call_
                                 ? iteration.calls[job_.plan.planned_call_of[rank][call]].duration()
                                 : iteration.steps[step].end - iteration.steps[step - 1].end;
        times.push_back(ToMicros(length) / calls_of_burst);
      }
    }
    return times;
  }

  void AddChoices(int32_t rank, const RowPlace& place, std::set<AlgorithmChoice>& choices) const {
    const std::optional<BackendInfo>& backend = timings_[rank].environment.device_backend;
    if (!backend) return;
    for (const int32_t call : place.calls) {
      const auto found = backend->choices.find(job_.plan.planned_call_of[rank][call]);
      if (found != backend->choices.end())
        choices.insert(found->second.begin(), found->second.end());
    }
  }

  Bytes BusSize(size_t index) const {
    const Group& group = job_.groups.front();
    int32_t member = 0;
    while (job_.places[member][index].calls.empty()) ++member;
    const CallRef call{group.members[member].value(), job_.places[member][index].calls.front()};
    return ClassOf(job_.job.workload, job_.job.matching, job_.job.matching.MatchOf(call)).bus_size;
  }

  const SweepJob& job_;
  const SweepSettings& settings_;
  const std::vector<RankTimings>& timings_;
  const bool by_call_;
};

void NoteLimitsOfRank(const RankEnvironment& rank, const SweepResult& result, Notes& notes) {
  NoteOversubscription(rank, notes);
  NoteMocks(rank, notes);
  if (!rank.device_backend) return;
  const BackendInfo& backend = *rank.device_backend;
  if (const BackendTraits& traits = TraitsOf(backend.name); !traits.on_gpus()) {
    AddNote(notes, NoteCode::kSweepOnCpus,
            fmt::format("The calls ran on CPUs over {}, so the times say nothing about GPUs.",
                        traits.title));
  }
  if (!result.settings.blocking || !backend.timing_floor) return;
  const double limit = kTimingFloorFactor * ToMicros(*backend.timing_floor);
  if (std::ranges::any_of(result.rows, [&](const auto& row) { return row.time_us.p50 < limit; })) {
    AddNote(notes, NoteCode::kNearTimingFloor,
            fmt::format("Some calls took less than {} times the cost of timing one; -z 0 spreads "
                        "that cost over many.",
                        kTimingFloorFactor));
  }
}

}  // namespace

SweepResult AnalyseSweep(const SweepJob& job, const RunOptions& options,
                         std::vector<RankTimings> timings) {
  SweepResult result{.settings = job.sweep.settings,
                     .options = options,
                     .groups = job.groups,
                     .notes = job.sweep.notes};
  const RowMeter meter(job, options, timings);
  for (size_t row = 0; row < job.sweep.rows.size(); ++row)
    result.rows.push_back(meter.Measure(row));
  AddNotes(result.notes, job.job.workload.notes);
  for (RankTimings& own : timings) {
    NoteLimitsOfRank(own.environment, result, result.notes);
    AddNotes(result.notes, own.notes);
    if (own.verified) result.verified = result.verified.value_or(true) && *own.verified;
    for (const std::string& wrong : own.wrong_outputs) result.wrong_outputs.push_back(wrong);
    result.ranks.push_back(std::move(own.environment));
  }
  const RankEnvironments environments = EnvironmentsOf(result.ranks);
  result.communicators = MergeCommunicators(environments);
  AddNotes(result.notes, TransportNotes(environments));
  AddExpectations(result);
  return result;
}

}  // namespace commreplay
