#include "replay/analysis/analyse.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "fmt/format.h"
#include "replay/analysis/call_arguments.h"
#include "replay/analysis/caveats.h"
#include "replay/analysis/run_analysis.h"
#include "replay/analysis/statistics.h"
#include "replay/analysis/traffic.h"
#include "replay/analysis/transports.h"
#include "replay/backends/registry/registry.h"
#include "trace_schema/link/check/walk.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

// Applies `reduce` to each figure. The last to arrive is the rank that most often is.
template <typename Reduce>
CallFigures Combine(const std::vector<CallFigures>& all, Reduce reduce) {
  CallFigures combined;
  for (double CallFigures::* figure : {&CallFigures::transfer_us, &CallFigures::span_us,
                                       &CallFigures::mean_wait_us, &CallFigures::max_wait_us}) {
    std::vector<double> samples;
    for (const CallFigures& one : all) samples.push_back(one.*figure);
    combined.*figure = *reduce(samples);
  }
  std::map<GlobalRank, int> times_last;
  int most_times = 0;
  for (const CallFigures& one : all) {
    if (++times_last[one.last_to_arrive] > most_times) {
      ++most_times;
      combined.last_to_arrive = one.last_to_arrive;
      combined.last_is_inferred = one.last_is_inferred;
    }
    combined.upper_bound |= one.upper_bound;
  }
  return combined;
}

std::string NameOfLane(const Workload& workload, const RankTrace& trace, const Node& node) {
  if (node.lane == kProgramHostLane) return "host";
  if (node.lane == kCommunicatorLane) {
    const Group& group = workload.GroupOf(trace, trace.calls()[node.call]);
    return fmt::format("{}group {}", group.fabric == Fabric::kHost ? "host " : "", group.name);
  }
  const bool on_device = trace.program->lanes[node.lane] == Fabric::kDevice;
  return fmt::format("{} {}", on_device ? "stream" : "thread", node.lane);
}

void AddStreams(const Workload& workload, const RankTrace& trace, RankResult& result) {
  std::map<std::pair<int32_t, int32_t>, int32_t> stream_of_lane;
  for (const Node& node : trace.program->nodes) {
    if (!node.is_call()) continue;
    const int32_t group = node.lane == kCommunicatorLane
                              ? trace.MembershipOf(trace.calls()[node.call]).group
                              : kNoIndex;
    const auto [place, is_new] =
        stream_of_lane.try_emplace({node.lane, group}, static_cast<int32_t>(stream_of_lane.size()));
    if (is_new) result.stream_names.push_back(NameOfLane(workload, trace, node));
    result.streams.push_back(place->second);
  }
}

// All that the recording says of a rank.
RankResult RecordedRank(const Workload& workload, const RankTrace& trace, Nanos start_offset) {
  RankResult result{.rank = trace.rank, .inferred = trace.inferred};
  const auto on_job_clock = [&](const std::optional<TimeSpan>& span) -> std::optional<TimeSpan> {
    if (!span || trace.inferred || !trace.program->timed) return std::nullopt;
    return TimeSpan{start_offset + span->start, start_offset + span->end};
  };
  for (const Call& call : trace.calls()) result.recorded.push_back(on_job_clock(call.work));
  for (const Step& step : trace.program->steps) {
    result.step_numbers.push_back(step.number);
    result.recorded_steps.push_back(on_job_clock(step.span));
  }
  AddStreams(workload, trace, result);
  result.calls.resize(trace.calls().size());
  return result;
}

std::vector<PassTimings> InTraceOrder(std::vector<PassTimings> iterations,
                                      const std::vector<int32_t>& planned_call_of) {
  for (PassTimings& iteration : iterations) {
    if (iteration.calls.empty()) continue;
    std::vector<TimeSpan> in_trace_order;
    for (const int32_t planned : planned_call_of)
      in_trace_order.push_back(iteration.calls[planned]);
    iteration.calls = std::move(in_trace_order);
  }
  return iterations;
}

std::vector<AlgorithmChoice> ChoicesOf(std::span<const CallRef> members, const JobPlan& plan,
                                       const std::vector<RankResult>& ranks) {
  for (const CallRef member : members) {
    for (const BackendInfo* backend : BackendsOf(ranks[member.rank].environment)) {
      const auto found = backend->choices.find(plan.planned_call_of[member.rank][member.call]);
      if (found != backend->choices.end()) return found->second;
    }
  }
  return {};
}

void MeasureIterations(const CheckedJob& job, const Match& match, Fabric timed_on,
                       const std::vector<RankResult>& ranks, CallResult& call) {
  const std::vector<PassTimings>& of_first =
      ranks[job.matching.ParticipantsOf(match).front().rank].passes;
  if (of_first.front().calls.empty()) return;
  std::vector<CallFigures> iterations;
  for (size_t iteration = 0; iteration < of_first.size(); ++iteration) {
    iterations.push_back(
        *MeasureCall(job.workload, job.matching, match, timed_on, [&](CallRef ref) {
          return std::optional(ranks[ref.rank].passes[iteration].calls[ref.call]);
        }));
    call.transfer_samples_us.push_back(iterations.back().transfer_us);
  }
  call.replayed = Combine(iterations, Median);
}

// A replayed call is timed by the rules of the back end that ran it, whatever it was recorded on.
void MeasureReplayedCall(const CheckedJob& job, const JobPlan& plan, const Match& match,
                         const std::vector<RankResult>& ranks, CallResult& call) {
  const std::span<const CallRef> members = job.matching.ParticipantsOf(match);
  const RankEnvironment& first = ranks[members.front().rank].environment;
  const std::optional<BackendInfo>& backend =
      job.workload.groups[call.call_class.group].fabric == Fabric::kDevice ? first.device_backend
                                                                           : first.host_backend;
  MeasureIterations(job, match, backend ? TraitsOf(backend->name).fabric : Fabric::kHost, ranks,
                    call);
  call.choices = ChoicesOf(members, plan, ranks);
  call.near_timing_floor =
      call.replayed && backend && backend->timing_floor &&
      call.replayed->transfer_us < kTimingFloorFactor * ToMicros(*backend->timing_floor);
}

// Absent unless all the calls have `figures`.
std::optional<CallFigures> MeanOf(const std::vector<const CallResult*>& calls,
                                  std::optional<CallFigures> CallResult::* figures) {
  std::vector<CallFigures> all;
  for (const CallResult* call : calls) {
    if (!(call->*figures)) return std::nullopt;
    all.push_back(*(call->*figures));
  }
  return Combine(all, Mean);
}

std::vector<ClassResult> ResultsOfClasses(const std::vector<CallResult>& calls) {
  std::map<CallClass, std::vector<const CallResult*>> by_class;
  for (const CallResult& call : calls) by_class[call.call_class].push_back(&call);
  std::vector<ClassResult> classes;
  for (const auto& [call_class, members] : by_class) {
    std::set<AlgorithmChoice> choices;
    for (const CallResult* call : members)
      choices.insert(call->choices.begin(), call->choices.end());
    classes.push_back({.call_class = call_class,
                       .count = std::ssize(members),
                       .recorded = MeanOf(members, &CallResult::recorded),
                       .replayed = MeanOf(members, &CallResult::replayed),
                       .choices = {choices.begin(), choices.end()}});
  }
  return classes;
}

void AddCalls(const CheckedJob& job, const RecordedFigures& recorded, Result& result,
              absl::FunctionRef<void(const Match&, CallResult&)> measure) {
  result.calls.reserve(job.order.size());
  CallArguments arguments;
  for (const int32_t index : job.order) {
    const Match& match = job.matching.matches[index];
    for (const CallRef ref : job.matching.ParticipantsOf(match)) {
      result.ranks[ref.rank].calls[ref.call] = static_cast<int32_t>(result.calls.size());
    }
    const CallRef first = job.matching.ParticipantsOf(match).front();
    result.calls.push_back({.call_class = ClassOf(job.workload, job.matching, match),
                            .type = OpAt(job.workload, {first}).type,
                            .sequence = CallAt(job.workload, first).sequence,
                            .step = StepNumberOf(job.workload, first)});
    for (const CallRef ref : job.matching.ParticipantsOf(match)) {
      if (result.calls.back().origin.empty())
        result.calls.back().origin = CallAt(job.workload, ref).origin;
    }
    arguments.Fill(job.workload, job.matching.ParticipantsOf(match), result.calls.back());
    measure(match, result.calls.back());
    if (!recorded.calls.empty()) result.calls.back().recorded = recorded.calls[index];
  }
  result.classes = ResultsOfClasses(result.calls);
}

void AddSteps(const Workload& workload, const RecordedFigures& recorded, Result& result) {
  std::map<std::optional<int64_t>, std::vector<double>> samples;
  std::vector<double> overall;
  for (size_t iteration = 0; iteration < result.iterations.size(); ++iteration) {
    StepLengths lengths;
    for (size_t rank = 0; rank < result.ranks.size(); ++rank) {
      lengths.AddRank(workload.ranks[rank].program->steps,
                      result.ranks[rank].passes[iteration].steps);
    }
    for (const auto& [number, mean] : lengths.Means()) samples[number].push_back(mean);
    result.iterations[iteration].step_us = lengths.Overall(result.step_average);
    overall.push_back(*result.iterations[iteration].step_us);
  }
  result.replayed.step_us = Median(overall);
  for (const auto& [number, lengths] : samples) {
    result.steps.push_back(
        {.number = number, .replayed_us = *Median(lengths), .samples_us = lengths});
    if (recorded.steps.contains(number))
      result.steps.back().recorded_us = recorded.steps.at(number);
  }
}

void AddTransferTotals(Result& result) {
  if (std::ranges::any_of(result.calls, [](const CallResult& call) { return !call.replayed; }))
    return;
  std::vector<double> of_all(result.iterations.size());
  std::vector<double> of_recorded(result.iterations.size());
  for (size_t iteration = 0; iteration < of_all.size(); ++iteration) {
    for (const CallResult& call : result.calls) {
      of_all[iteration] += call.transfer_samples_us[iteration];
      if (call.recorded) of_recorded[iteration] += call.transfer_samples_us[iteration];
    }
    result.iterations[iteration].transfer_us = of_all[iteration];
  }
  result.replayed.transfer_us = Median(of_all);
  if (!result.recorded) return;
  result.transfer_ratio = Ratio(Median(of_recorded), result.recorded->transfer_us);
}

}  // namespace

Result Analyse(const CheckedJob& job, const JobPlan& plan, const RunOptions& options,
               std::vector<RankTimings> timings) {
  const Workload& workload = job.workload;
  const RecordedFigures recorded = MeasureRecording(workload, job.matching);
  Result result{.pace = plan.pace,
                .options = options,
                .groups = workload.groups,
                .recorded_on = RecordedSetupOf(workload),
                .recorded = recorded.totals,
                .iterations = std::vector<Totals>(timings.front().iterations.size()),
                .job = JobStepOf(workload.own_step),
                .step_average = recorded.step_average,
                .not_replayed = MostNotReplayed(workload)};
  const std::vector<Nanos> offsets = StartOffsets(workload);
  Notes run_notes;
  for (size_t rank = 0; rank < timings.size(); ++rank) {
    RankTimings& own = timings[rank];
    AddNotes(run_notes, own.notes);
    if (own.verified) result.verified = result.verified.value_or(true) && *own.verified;
    for (const std::string& wrong : own.wrong_outputs) result.wrong_outputs.push_back(wrong);
    result.ranks.push_back(RecordedRank(workload, workload.ranks[rank], offsets[rank]));
    result.ranks.back().environment = std::move(own.environment);
    result.ranks.back().passes =
        InTraceOrder(std::move(own.iterations), plan.planned_call_of[rank]);
  }
  AddCalls(job, recorded, result, [&](const Match& match, CallResult& call) {
    MeasureReplayedCall(job, plan, match, result.ranks, call);
  });
  AddSteps(workload, recorded, result);
  AddTransferTotals(result);

  const RankEnvironments environments = EnvironmentsOf(result.ranks);
  result.communicators = MergeCommunicators(environments);
  result.notes = Caveats(workload, result);
  AddNotes(result.notes, TransportNotes(environments));
  AddNotes(result.notes, workload.notes);
  AddNotes(result.notes, recorded.notes);
  AddNotes(result.notes, run_notes);
  if (recorded.totals) {
    result.analysis.recorded = AnalyseRecording(workload, job.matching, recorded, result.notes);
  }
  result.analysis.replayed = AnalyseReplay(job, result, result.notes);
  result.options.gpu.cuda_graph |= HasNote(run_notes, NoteCode::kReplayedAsGraph);
  result.all_to_all = SumAllToAlls(workload, result.notes);
  return result;
}

Result AnalyseVirtualRun(const CheckedJob& job, const RecordedFigures& recorded,
                         std::vector<PassTimings> ranks) {
  const Workload& workload = job.workload;
  const std::vector<Nanos> offsets = StartOffsets(workload);
  Result result;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    result.ranks.push_back(RecordedRank(workload, workload.ranks[rank], offsets[rank]));
    result.ranks.back().passes.push_back(std::move(ranks[rank]));
  }
  AddCalls(job, recorded, result, [&](const Match& match, CallResult& call) {
    MeasureIterations(job, match, workload.groups[call.call_class.group].fabric, result.ranks,
                      call);
  });
  result.all_to_all = SumAllToAlls(workload, result.notes);
  return result;
}

}  // namespace commreplay
