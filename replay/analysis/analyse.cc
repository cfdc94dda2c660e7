#include "replay/analysis/analyse.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "fmt/format.h"
#include "replay/analysis/call_arguments.h"
#include "replay/analysis/caveats.h"
#include "replay/analysis/run_analysis.h"
#include "replay/analysis/sampling.h"
#include "replay/analysis/series_builder.h"
#include "replay/analysis/statistics.h"
#include "replay/analysis/timeline.h"
#include "replay/analysis/traffic.h"
#include "replay/analysis/transports.h"
#include "replay/backends/registry/registry.h"
#include "trace_schema/link/check/checks.h"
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

std::optional<TimeSpan> OnJobClock(const RankTrace& trace, const std::optional<TimeSpan>& span,
                                   Nanos start_offset) {
  if (!span || trace.inferred || !trace.program->timed) return std::nullopt;
  return TimeSpan{start_offset + span->start, start_offset + span->end};
}

// With their recorded steps.
std::vector<RankResult> RecordedRanks(const Workload& workload) {
  const std::vector<Nanos> offsets = StartOffsets(workload);
  std::vector<RankResult> ranks;
  for (const RankTrace& trace : workload.ranks) {
    RankResult result{.rank = trace.rank, .inferred = trace.inferred};
    for (const Step& step : trace.program->steps) {
      result.step_numbers.push_back(step.number);
      result.recorded_steps.push_back(OnJobClock(trace, step.span, offsets[ranks.size()]));
    }
    ranks.push_back(std::move(result));
  }
  return ranks;
}

bool KeepsCallsOf(const Result& result, const RankResult& rank) {
  return result.sampled_ranks.empty() ||
         std::ranges::binary_search(result.sampled_ranks, rank.rank);
}

// All that the recording says of each rank's calls.
void AddCallsOfRanks(const CheckedJob& job, Result& result) {
  const std::vector<Nanos> offsets = StartOffsets(job.workload);
  const std::vector<int32_t> places = PlacesInOrder(job.order);
  for (size_t index = 0; index < result.ranks.size(); ++index) {
    RankResult& rank = result.ranks[index];
    if (!KeepsCallsOf(result, rank)) continue;
    const RankTrace& trace = job.workload.ranks[index];
    for (const int32_t match : job.matching.match_of_call[index])
      rank.calls.push_back(places[match]);
    for (const Call& call : trace.calls())
      rank.recorded.push_back(OnJobClock(trace, call.work, offsets[index]));
    AddStreams(job.workload, trace, rank);
  }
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

// Of one iteration, by rank and in the trace's order. Absent if the call was not timed.
std::optional<CallFigures> MeasureInIteration(const CheckedJob& job, const Match& match,
                                              Fabric timed_on, std::span<const PassTimings> times) {
  if (times[job.matching.ParticipantsOf(match).front().rank].calls.empty()) return std::nullopt;
  return MeasureCall(job.workload, job.matching, match, timed_on,
                     [&](CallRef ref) { return std::optional(times[ref.rank].calls[ref.call]); });
}

void SetReplayed(const std::vector<CallFigures>& iterations, CallResult& call) {
  if (iterations.empty()) return;
  call.transfer_samples_us.reserve(iterations.size());
  for (const CallFigures& each : iterations) call.transfer_samples_us.push_back(each.transfer_us);
  call.replayed = Combine(iterations, Median);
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

// Its phases are ordered so that a large job's walks and lists of figures are not held together.
class ReplayAnalyser {
 public:
  ReplayAnalyser(const CheckedJob& job, const JobPlan& plan, StoredIterations stored)
      : job_(job), workload_(job.workload), plan_(plan), stored_(std::move(stored)) {}

  absl::StatusOr<Result> Analyse(const RunOptions& options) && {
    RecordedFigures recorded = MeasureRecording(workload_, job_.matching);
    result_ = {.pace = plan_.pace,
               .options = options,
               .groups = workload_.groups,
               .recorded_on = RecordedSetupOf(workload_),
               .ranks = RecordedRanks(workload_),
               .recorded = recorded.totals,
               .job = JobStepOf(workload_.own_step),
               .step_average = recorded.step_average,
               .not_replayed = MostNotReplayed(workload_)};
    const Notes run_notes = AddCircumstances();
    Notes analysis_notes;
    if (recorded.totals) {
      result_.analysis.recorded =
          AnalyseRecording(workload_, job_.matching, recorded, analysis_notes);
    }
    CR_RETURN_IF_ERROR(MeasureSample(recorded));
    recorded.calls = std::vector<std::optional<CallFigures>>();
    AddTransferTotals(result_);
    CR_RETURN_IF_ERROR(AddSeries());
    {
      CR_ASSIGN_OR_RETURN(const Times middle,
                          Read(stored_.sample[MedianIteration(result_.iterations)]));
      result_.analysis.replayed = AnalyseReplay(job_, result_, middle, analysis_notes);
    }
    CR_RETURN_IF_ERROR(AddRawTimes());

    const RankEnvironments environments = EnvironmentsOf(result_.ranks);
    result_.communicators = MergeCommunicators(environments);
    result_.notes = Caveats(workload_, result_);
    for (const Notes& notes : {TransportNotes(environments), workload_.notes, recorded.notes,
                               run_notes, analysis_notes, SamplingNotes(result_)}) {
      AddNotes(result_.notes, notes);
    }
    if (result_.series) AddNotes(result_.notes, SeriesNotes(*result_.series));
    result_.options.gpu.cuda_graph |= HasNote(run_notes, NoteCode::kReplayedAsGraph);
    result_.all_to_all = SumAllToAlls(workload_, result_.notes);
    return std::move(result_);
  }

 private:
  // Of one iteration, by rank and in the trace's order.
  using Times = std::vector<PassTimings>;
  // By the step's number, its length in each iteration.
  using StepSamples = std::map<std::optional<int64_t>, std::vector<double>>;

  // Returns the ranks' notes.
  Notes AddCircumstances() {
    Notes notes;
    for (size_t rank = 0; rank < stored_.ranks.size(); ++rank) {
      RankTimings& own = stored_.ranks[rank];
      AddNotes(notes, own.notes);
      if (own.verified) result_.verified = result_.verified.value_or(true) && *own.verified;
      for (const std::string& wrong : own.wrong_outputs) result_.wrong_outputs.push_back(wrong);
      result_.ranks[rank].environment = std::move(own.environment);
    }
    return notes;
  }

  absl::StatusOr<Times> Read(int32_t iteration) const {
    CR_ASSIGN_OR_RETURN(Times times, stored_.read(iteration));
    for (size_t rank = 0; rank < times.size(); ++rank) {
      if (times[rank].calls.empty()) continue;
      std::vector<TimeSpan> in_trace_order;
      in_trace_order.reserve(times[rank].calls.size());
      for (const int32_t planned : plan_.planned_call_of[rank])
        in_trace_order.push_back(times[rank].calls[planned]);
      times[rank].calls = std::move(in_trace_order);
    }
    return times;
  }

  const std::optional<BackendInfo>& BackendOf(const Match& match) const {
    const RankEnvironment& first =
        result_.ranks[job_.matching.ParticipantsOf(match).front().rank].environment;
    return workload_.groups[job_.matching.GroupIndexOf(match)].fabric == Fabric::kDevice
               ? first.device_backend
               : first.host_backend;
  }

  // In the order of Result::calls, or empty if calls were not timed. A replayed call is timed by
  // the rules of the back end that ran it, whatever it was recorded on.
  std::vector<CallFigures> MeasureCalls(const Times& times) const {
    std::vector<CallFigures> calls;
    calls.reserve(job_.order.size());
    for (const int32_t index : job_.order) {
      const Match& match = job_.matching.matches[index];
      const std::optional<BackendInfo>& backend = BackendOf(match);
      const std::optional<CallFigures> figures = MeasureInIteration(
          job_, match, backend ? TraitsOf(backend->name).fabric : Fabric::kHost, times);
      if (!figures) return {};
      calls.push_back(*figures);
    }
    return calls;
  }

  absl::Status MeasureSample(const RecordedFigures& recorded) {
    std::vector<std::vector<CallFigures>> by_iteration;
    StepSamples steps;
    for (const int32_t iteration : stored_.sample) {
      CR_ASSIGN_OR_RETURN(const Times times, Read(iteration));
      by_iteration.push_back(MeasureCalls(times));
      StepLengths lengths;
      for (size_t rank = 0; rank < times.size(); ++rank)
        lengths.AddRank(workload_.ranks[rank].program->steps, times[rank].steps);
      for (const auto& [number, mean] : lengths.Means()) steps[number].push_back(mean);
      result_.iterations.push_back({.step_us = lengths.Overall(result_.step_average)});
    }
    AddSteps(steps, recorded);
    std::vector<CallFigures> samples;
    AddCalls(job_, recorded, result_, [&](const Match& match, CallResult& call) {
      samples.clear();
      for (const std::vector<CallFigures>& calls : by_iteration) {
        if (!calls.empty()) samples.push_back(calls[&call - result_.calls.data()]);
      }
      SetReplayed(samples, call);
      call.choices = ChoicesOf(job_.matching.ParticipantsOf(match), plan_, result_.ranks);
      const std::optional<BackendInfo>& backend = BackendOf(match);
      call.near_timing_floor =
          call.replayed && backend && backend->timing_floor &&
          call.replayed->transfer_us < kTimingFloorFactor * ToMicros(*backend->timing_floor);
    });
    return absl::OkStatus();
  }

  void AddSteps(const StepSamples& samples, const RecordedFigures& recorded) {
    std::vector<double> overall;
    for (const Totals& iteration : result_.iterations) overall.push_back(*iteration.step_us);
    result_.replayed.step_us = Median(overall);
    for (const auto& [number, lengths] : samples) {
      result_.steps.push_back(
          {.number = number, .replayed_us = *Median(lengths), .samples_us = lengths});
      if (recorded.steps.contains(number))
        result_.steps.back().recorded_us = recorded.steps.at(number);
    }
  }

  absl::Status AddSeries() {
    if (!stored_.series) return absl::OkStatus();
    StepSeries& series = result_.series.emplace(*std::move(stored_.series));
    if (series.step.iterations == std::ssize(stored_.sample)) {
      series.step.median_us = *result_.replayed.step_us;
    } else {
      result_.replayed.step_us = series.step.median_us;
      for (const int32_t index : stored_.sample) result_.sampled_iterations.push_back(index + 1);
    }
    for (SlowIteration& slow : series.slowest) {
      CR_ASSIGN_OR_RETURN(const Times times, Read(slow.number - 1));
      if (times.empty()) continue;
      slow.delayed =
          FindDelayedCall(result_.calls, MeasureCalls(times), slow.step_us - series.step.median_us);
    }
    return absl::OkStatus();
  }

  absl::Status AddRawTimes() {
    result_.sampled_ranks = SampleRanks(result_, stored_.most_ranks);
    AddCallsOfRanks(job_, result_);
    for (const int32_t iteration : stored_.sample) {
      CR_ASSIGN_OR_RETURN(Times times, Read(iteration));
      stored_.release(iteration);
      for (size_t index = 0; index < times.size(); ++index) {
        RankResult& rank = result_.ranks[index];
        rank.passes.push_back({.steps = std::move(times[index].steps)});
        if (KeepsCallsOf(result_, rank)) rank.passes.back().calls = std::move(times[index].calls);
      }
    }
    return absl::OkStatus();
  }

  const CheckedJob& job_;
  const Workload& workload_;
  const JobPlan& plan_;
  StoredIterations stored_;
  Result result_;
};

}  // namespace

Result Analyse(const CheckedJob& job, const JobPlan& plan, const RunOptions& options,
               std::vector<RankTimings> timings) {
  std::vector<std::vector<PassTimings>> by_iteration(timings.front().iterations.size());
  for (RankTimings& rank : timings) {
    for (size_t index = 0; index < by_iteration.size(); ++index)
      by_iteration[index].push_back(std::move(rank.iterations[index]));
    rank.iterations.clear();
  }
  StoredIterations stored{.ranks = std::move(timings),
                          .sample = std::vector<int32_t>(by_iteration.size()),
                          .read = [&](int32_t index) { return by_iteration[index]; },
                          .release = [&](int32_t index) { by_iteration[index].clear(); }};
  std::iota(stored.sample.begin(), stored.sample.end(), 0);
  return *AnalyseStored(job, plan, options, std::move(stored));
}

absl::StatusOr<Result> AnalyseStored(const CheckedJob& job, const JobPlan& plan,
                                     const RunOptions& options, StoredIterations stored) {
  return ReplayAnalyser(job, plan, std::move(stored)).Analyse(options);
}

Result AnalyseVirtualRun(const CheckedJob& job, const RecordedFigures& recorded,
                         std::vector<PassTimings> ranks) {
  const Workload& workload = job.workload;
  Result result{.ranks = RecordedRanks(workload)};
  AddCalls(job, recorded, result, [&](const Match& match, CallResult& call) {
    const Fabric fabric = workload.groups[call.call_class.group].fabric;
    if (const std::optional<CallFigures> figures = MeasureInIteration(job, match, fabric, ranks))
      SetReplayed({*figures}, call);
  });
  AddCallsOfRanks(job, result);
  for (size_t rank = 0; rank < ranks.size(); ++rank)
    result.ranks[rank].passes.push_back(std::move(ranks[rank]));
  result.all_to_all = SumAllToAlls(workload, result.notes);
  return result;
}

}  // namespace commreplay
