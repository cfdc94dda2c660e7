#ifndef COMMREPLAY_REPLAY_RESULT_RESULT_H_
#define COMMREPLAY_REPLAY_RESULT_RESULT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replay/result/document.h"
#include "replay/result/job_step.h"
#include "replay/result/run_analysis.h"
#include "replay/result/run_setup.h"
#include "replay/result/step_series.h"
#include "trace_schema/model/not_replayed.h"

namespace commreplay {

// The result of a replay, and the parts that other documents share with it. Each type is followed
// by its keys. A key that is added must be IfPresent, and in schemas/.

// Absent unless both are known and the divisor is positive.
std::optional<double> Ratio(std::optional<double> dividend, std::optional<double> divisor);

struct Totals {
  std::optional<double> transfer_us;
  std::optional<double> step_us;
};

inline void MapFields(Codec& json, Totals& totals) {
  MapTime(json, "transfer_us", totals.transfer_us);
  MapTime(json, "step_us", totals.step_us);
}

inline void MapFields(Codec& json, NotReplayed& omitted) {
  json("calls", omitted.calls);
  MapTime(json, "time_us", omitted.time_us);
  json("rank", omitted.rank);
}

// What makes calls comparable with each other.
struct CallClass {
  // Index into Result::groups.
  int32_t group = 0;
  // kSend for sends and receives.
  Kind kind = Kind::kBarrier;
  // Of the member that moves most.
  Bytes size;
  // What that member sends to others, as bus bandwidth counts it.
  Bytes bus_size;

  friend auto operator<=>(const CallClass&, const CallClass&) = default;
};

inline void MapFields(Codec& json, CallClass& call_class) {
  json("group", call_class.group);
  json("kind", call_class.kind);
  MapSize(json, "bytes", call_class.size);
  MapSize(json, "bus_bytes", call_class.bus_size);
}

// In GB/s.
struct Bandwidth {
  double algorithm = 0;
  double bus = 0;
};

// Absent where no data moves or no time passes.
std::optional<Bandwidth> BandwidthOf(const CallClass& call_class, double transfer_us);

// As "algbw_gbps" and "busbw_gbps".
void MapBandwidth(Codec& json, std::optional<Bandwidth>& bandwidth);

struct CallFigures {
  double transfer_us = 0;
  // From the last member's arrival to the last one's end.
  double span_us = 0;
  // The members' durations, less the transfer.
  double mean_wait_us = 0;
  double max_wait_us = 0;
  GlobalRank last_to_arrive;
  // Some waiting may be in `transfer_us`.
  bool upper_bound = false;
  // The last to arrive is modelled on another rank, so that nothing is known to be late.
  bool last_is_inferred = false;
};

inline void MapFields(Codec& json, CallFigures& figures) {
  MapTime(json, "transfer_us", figures.transfer_us);
  json("upper_bound", figures.upper_bound);
  json("span_us", figures.span_us);
  MapTime(json, "mean_wait_us", figures.mean_wait_us);
  json("max_wait_us", figures.max_wait_us);
  if (json.reading()) figures.last_is_inferred = json.IsNull("last_rank");
  json.NullUnless(!figures.last_is_inferred, "last_rank", figures.last_to_arrive);
}

// The two runs that a result sets side by side. A prediction takes the place of the replay.
enum class RunSide : uint8_t { kRecorded, kReplayed };
inline constexpr RunSide kSides[] = {RunSide::kRecorded, RunSide::kReplayed};

// "recorded", and "replayed" or "predicted" according to the kind of document.
std::string_view NameOfSide(RunSide side, std::string_view document);

// The first release stored neither.
struct RunAnalyses {
  std::optional<RunAnalysis> recorded;
  std::optional<RunAnalysis> replayed;

  const std::optional<RunAnalysis>& operator[](RunSide side) const {
    return side == RunSide::kRecorded ? recorded : replayed;
  }
};

inline void MapFields(Codec& json, RunAnalyses& analyses) {
  json("recorded", analyses.recorded);
  json(NameOfSide(RunSide::kReplayed, json.document()), analyses.replayed);
}

// These four are for a CallResult or a ClassResult.
template <typename Row>
const std::optional<CallFigures>& FiguresOf(const Row& row, RunSide side) {
  return side == RunSide::kRecorded ? row.recorded : row.replayed;
}

template <typename Row>
std::optional<Bandwidth> BandwidthOf(const Row& row, RunSide side) {
  return BandwidthOf(row.call_class, FiguresOf(row, side).value_or(CallFigures()).transfer_us);
}

// Replayed over recorded transfer time.
template <typename Row>
std::optional<double> RatioOf(const Row& row) {
  if (!row.recorded || !row.replayed) return std::nullopt;
  return Ratio(row.replayed->transfer_us, row.recorded->transfer_us);
}

template <typename Row>
void MapBothSides(Codec& json, Row& row) {
  const auto with_bandwidth = [&](Codec& side, CallFigures& figures) {
    MapFields(side, figures);
    std::optional<Bandwidth> bandwidth = BandwidthOf(row.call_class, figures.transfer_us);
    if (!side.reading()) MapBandwidth(side, bandwidth);
  };
  MapFields(json, row.call_class);
  json("recorded", row.recorded, with_bandwidth);
  json(NameOfSide(RunSide::kReplayed, json.document()), row.replayed, with_bandwidth);
  json.Derived("ratio", RatioOf(row));
  json.NullIfEmpty("choices", row.choices);
}

// Only where it is known.
void MapOrigin(Codec& json, Origin& origin);

inline constexpr char kEvenSplits[] = "even";

// One call, for all its members.
struct CallResult {
  CallClass call_class;
  DataType type = DataType::kUint8;
  std::optional<int64_t> sequence;
  std::optional<int64_t> step;
  std::optional<CallFigures> recorded;
  // Medians over the iterations. Absent if calls were not timed.
  std::optional<CallFigures> replayed;
  std::vector<double> transfer_samples_us;
  // So short that the timer's own cost is a large part of it.
  bool near_timing_floor = false;
  // Empty where the library did not say.
  std::vector<AlgorithmChoice> choices;
  // Of a call that reduces. The first release stored neither this nor the next.
  std::optional<ReduceOp> reduce_op;
  // kEvenSplits, or a digest of all the members' shares.
  std::optional<std::string> splits;
  // On its first member that shows one.
  Origin origin;
};

inline void MapFields(Codec& json, CallResult& call) {
  MapBothSides(json, call);
  json("dtype", call.type);
  json.IfPresent("reduce_op", call.reduce_op);
  json.IfPresent("splits", call.splits);
  MapOrigin(json, call.origin);
  json("seq", call.sequence);
  json("step", call.step);
  json("near_timing_floor", call.near_timing_floor);
  MapTime(json, "samples_us", call.transfer_samples_us);
}

// Means over the calls of one class.
struct ClassResult {
  CallClass call_class;
  int64_t count = 0;
  // Present only if all the calls have recorded times.
  std::optional<CallFigures> recorded;
  std::optional<CallFigures> replayed;
  // The distinct ones of its calls.
  std::vector<AlgorithmChoice> choices;
};

inline void MapFields(Codec& json, ClassResult& row) {
  MapBothSides(json, row);
  json("count", row.count);
  json.Require(row.count >= 1 && row.count <= INT32_MAX, "count");
}

struct StepResult {
  std::optional<int64_t> number;
  std::optional<double> recorded_us;
  double replayed_us = 0;
  std::vector<double> samples_us;

  std::optional<double> ratio() const { return Ratio(replayed_us, recorded_us); }
};

inline void MapFields(Codec& json, StepResult& step) {
  json("step", step.number);
  MapTime(json, "recorded_us", step.recorded_us);
  MapTime(json, "replayed_us", step.replayed_us);
  json.Derived("ratio", step.ratio());
  MapTime(json, "samples_us", step.samples_us);
}

// The raw times of one rank, since the start of an iteration or of the recording.
struct RankResult {
  GlobalRank rank;
  bool inferred = false;
  RankEnvironment environment;
  // Indices into Result::calls, in the rank's order. The lists of calls below follow it. Empty if
  // Result::sampled_ranks leaves the rank out.
  std::vector<int32_t> calls;
  std::vector<std::optional<TimeSpan>> recorded;
  // One for each of Result::iterations.
  std::vector<PassTimings> passes;
  // Indices into `stream_names`, which are the recorded lanes.
  std::vector<int32_t> streams;
  std::vector<std::string> stream_names;
  // By step, as PassTimings::steps is.
  std::vector<std::optional<int64_t>> step_numbers;
  std::vector<std::optional<TimeSpan>> recorded_steps;
};

RankEnvironments EnvironmentsOf(const std::vector<RankResult>& ranks);

// As one flat list of starts and ends, in nanoseconds.
void MapSpans(Codec& json, std::string_view key, std::vector<TimeSpan>& spans);
void MapSpans(Codec& json, std::string_view key, std::vector<std::optional<TimeSpan>>& spans);

inline void MapFields(Codec& json, RankResult& rank) {
  json("rank", rank.rank);
  json("inferred", rank.inferred);
  // A prediction ran nowhere.
  if (json.document() != "predict") MapFields(json, rank.environment);
  json("calls", rank.calls);
  json("streams", rank.streams);
  json("stream_names", rank.stream_names);
  json("steps", rank.step_numbers);
  MapSpans(json, "recorded_ns", rank.recorded);
  MapSpans(json, "recorded_steps_ns", rank.recorded_steps);
  json("samples", rank.passes, [](Codec& sample, PassTimings& iteration) {
    MapSpans(sample, "calls_ns", iteration.calls);
    MapSpans(sample, "steps_ns", iteration.steps);
  });
}

// Who sends how much to whom, summed over the all-to-alls of one group.
struct AllToAllMatrix {
  // Index into the groups.
  int32_t group = 0;
  int64_t calls = 0;
  // How many members, in group-rank order, share a row or a column. The last may have fewer.
  int32_t block = 1;
  // By sender, then receiver. The diagonal includes what a member keeps.
  std::vector<std::vector<int64_t>> bytes;
};

inline void MapFields(Codec& json, AllToAllMatrix& matrix) {
  json("group", matrix.group);
  json("calls", matrix.calls);
  json("block", matrix.block);
  json("bytes", matrix.bytes);
}

struct LateRank {
  GlobalRank rank;
  int64_t times_last = 0;
  // The mean wait of the members, summed over the calls that it came last to.
  double wait_caused_us = 0;
};

inline void MapFields(Codec& json, LateRank& late) {
  json("rank", late.rank);
  json("times_last", late.times_last);
  json("wait_caused_us", late.wait_caused_us);
}

struct Result {
  static constexpr std::string_view kDocument = "replay";

  Pace pace = Pace::kAsap;
  RunOptions options;
  std::vector<Group> groups;
  RecordedSetup recorded_on;
  // In the order in which they start.
  std::vector<CallResult> calls;
  std::vector<ClassResult> classes;
  std::vector<StepResult> steps;
  std::vector<RankResult> ranks;
  std::vector<AllToAllMatrix> all_to_all;

  std::optional<Totals> recorded;
  // Medians of the totals of the iterations.
  Totals replayed;
  // All the timed ones, or those of `sampled_iterations`. Every list of samples follows it.
  std::vector<Totals> iterations;
  // Replayed over recorded transfer time, for the calls that have both.
  std::optional<double> transfer_ratio;

  std::optional<bool> verified;
  std::vector<std::string> wrong_outputs;
  Notes notes;
  std::optional<PartialRun> partial;
  Provenance provenance;

  JobStep job;
  StepAverage step_average;
  std::optional<NotReplayed> not_replayed;
  std::vector<CommunicatorTransports> communicators;
  RunAnalyses analysis;

  // Of a replay with many iterations.
  std::optional<StepSeries> series;
  // The rising numbers, from 1, of a uniform sample of the iterations. Empty if all are kept.
  std::vector<int32_t> sampled_iterations;
  // The only ranks whose times of single calls are kept, in rising order. Empty if all are.
  std::vector<GlobalRank> sampled_ranks;

  // Whether or not they are in the sample.
  int64_t TimedIterations() const {
    return series ? series->step.iterations : std::ssize(iterations);
  }
  // Of the one at `index` in `iterations`.
  int64_t NumberOfIteration(size_t index) const {
    return sampled_iterations.empty() ? static_cast<int64_t>(index) + 1 : sampled_iterations[index];
  }
};

// False if the graph does not give back its recording, so that its step says nothing of the job.
bool HasHeadlineStep(const Result& result);

// "classes", "calls", "all_to_all" and "ranks", which a prediction has too. On reading, it checks
// that they agree with each other and with the groups, so that no report need check an index.
void MapCallsAndRanks(Codec& json, Result& result, size_t iterations);
// "series", "sampled_iterations" and "sampled_ranks", which follow those.
void MapSampling(Codec& json, Result& result);

inline void MapFields(Codec& json, Result& result) {
  json("partial", result.partial);
  json.Nested("summary", [&](Codec& summary) {
    summary.Derived("matched_ops", result.calls.size());
    summary("verified", result.verified);
    summary("recorded", result.recorded);
    summary("replayed", result.replayed);
    summary.Require(result.replayed.step_us.has_value(), "replayed.step_us");
    summary("transfer_ratio", result.transfer_ratio);
    summary.IfPresent("job", result.job);
    MapStepAverage(summary, result.step_average);
  });
  json.Nested("settings", [&](Codec& settings) {
    settings("pace", result.pace);
    MapFields(settings, result.options);
  });
  size_t world_size = result.ranks.size();
  json("world_size", world_size);
  json("wrong_outputs", result.wrong_outputs);
  json.IfPresent("not_replayed", result.not_replayed);
  json.IfPresent("analysis", result.analysis);
  json("recorded_on", result.recorded_on);
  json("groups", result.groups);
  json.IfPresent("communicators", result.communicators);
  json("iterations", result.iterations, [](Codec& entry, Totals& totals) {
    MapFields(entry, totals);
    entry.Require(totals.step_us.has_value(), "step_us");
  });
  json.Require(!result.iterations.empty(), "iterations");
  json("steps", result.steps);
  json.Require(!result.steps.empty(), "steps");
  MapCallsAndRanks(json, result, result.iterations.size());
  json.Require(world_size == result.ranks.size(), "world_size");
  MapSampling(json, result);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_RESULT_H_
