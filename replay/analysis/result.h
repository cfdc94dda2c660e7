#ifndef COMMREPLAY_REPLAY_ANALYSIS_RESULT_H_
#define COMMREPLAY_REPLAY_ANALYSIS_RESULT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "replay/analysis/all_to_all.h"
#include "replay/analysis/figures.h"
#include "replay/engine/rank_timings.h"
#include "replay/engine/run_options.h"
#include "replay/plan/pace.h"

namespace commreplay {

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

CallClass ClassOf(const Workload& workload, const Matching& matching, const Match& match);

// In GB/s.
struct Bandwidth {
  double algorithm = 0;
  double bus = 0;
};

// Absent where no data moves or no time passes.
std::optional<Bandwidth> BandwidthOf(const CallClass& call_class, double transfer_us);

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
};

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

struct StepResult {
  std::optional<int64_t> number;
  std::optional<double> recorded_us;
  double replayed_us = 0;
  std::vector<double> samples_us;
};

// The raw times of one rank, since the start of a pass or of the recording.
struct RankResult {
  GlobalRank rank;
  bool inferred = false;
  RankEnvironment environment;
  // Indices into Result::calls, in the rank's order. The lists of calls below follow it.
  std::vector<int32_t> calls;
  std::vector<std::optional<TimeSpan>> recorded;
  std::vector<PassTimings> passes;
  // Indices into `stream_names`, which are the recorded lanes.
  std::vector<int32_t> streams;
  std::vector<std::string> stream_names;
  // By step, as PassTimings::steps is.
  std::vector<std::optional<int64_t>> step_numbers;
  std::vector<std::optional<TimeSpan>> recorded_steps;
};

// What a job was recorded on. Each list is sorted, and empty if unknown.
struct RecordedSetup {
  std::vector<std::string> hosts;
  std::vector<std::string> devices;
  std::vector<std::string> library_versions;
};

struct Result {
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
  std::vector<Totals> iterations;
  // Replayed over recorded transfer time, for the calls that have both.
  std::optional<double> transfer_ratio;

  std::optional<bool> verified;
  std::vector<std::string> wrong_outputs;
  Notes notes;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_RESULT_H_
