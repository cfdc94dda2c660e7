#ifndef COMMREPLAY_REPLAY_RESULT_SWEEP_RESULT_H_
#define COMMREPLAY_REPLAY_RESULT_SWEEP_RESULT_H_

#include <optional>
#include <string>
#include <vector>

#include "replay/result/result.h"
#include "trace_schema/model/shares.h"

namespace commreplay {

// The result of a bench.

// Who sends to whom, where the kind is kSend.
enum class Pattern : uint8_t {
  kPairs,      // Each source to its own destination.
  kRing,       // Each member to the next.
  kIncast,     // The sources to the root.
  kMulticast,  // The root to the destinations.
};

struct SweptCall {
  Kind kind = Kind::kAllReduce;
  Pattern pattern = Pattern::kPairs;

  bool has_root() const;
  friend auto operator<=>(const SweptCall&, const SweptCall&) = default;
};

// The kind's name, or "sendrecv", "incast" or "multicast".
std::string_view Name(SweptCall call);

// Rows that differ only in size.
struct Series {
  SweptCall call;
  DataType type = DataType::kFloat32;
  ReduceOp reduce_op = ReduceOp::kSum;
  GroupRank root{0};

  friend auto operator<=>(const Series&, const Series&) = default;
};

struct SweepRow {
  Series series;
  // As nccl-tests counts it: all shares together, or one message.
  Bytes size;

  friend auto operator<=>(const SweepRow&, const SweepRow&) = default;
};

enum class GroupLayout : uint8_t { kStrided, kBlocks };

// What all rows have in common.
struct SweepSettings {
  int32_t world_size = 2;
  // The ranks form this many groups, which all make the same calls at once.
  int32_t parallel_groups = 1;
  GroupLayout layout = GroupLayout::kStrided;
  // For each row, in each iteration.
  int32_t warmup_calls = 5;
  int32_t timed_calls = 20;
  // A barrier comes before each timed call, rather than before the first.
  bool blocking = false;
  bool in_place = false;
  // The members' shares are in these proportions. Empty for equal ones.
  Shares weights;
  // An all_to_all divides each member's output by the weights, rather than its input.
  bool weights_divide_output = false;
  // Empty for the pattern's own choice.
  std::vector<GroupRank> sources;
  std::vector<GroupRank> destinations;

  int32_t group_size() const { return world_size / parallel_groups; }
};

inline void MapFields(Codec& json, SweepSettings& settings) {
  json("blocking", settings.blocking);
  json("timed_calls", settings.timed_calls);
  json("warmup_calls", settings.warmup_calls);
  json("in_place", settings.in_place);
  json.NullIfEmpty("splits", settings.weights);
  json("splits_divide_output", settings.weights_divide_output);
  json.NullIfEmpty("src_ranks", settings.sources);
  json.NullIfEmpty("dst_ranks", settings.destinations);
}

// What does not apply to its kind is null.
void MapFields(Codec& json, Series& series);

// Percentiles are interpolated between the sorted samples.
struct Spread {
  double min = 0;
  double p50 = 0;
  double p75 = 0;
  double p95 = 0;
  double max = 0;
};

struct RowResult {
  SweepRow row;
  bool uneven = false;
  // See CallClass::bus_size.
  Bytes bus_size;
  // One for each burst of each group: the time that its slowest member took for a call.
  std::vector<double> samples_us;
  Spread time_us;
  // Over all members and bursts, which is how nccl-tests averages.
  double mean_us = 0;
  // Of one group, at the median time.
  std::optional<Bandwidth> bandwidth;
  std::vector<AlgorithmChoice> choices;
  std::optional<Expectation> expected;
};

inline void MapFields(Codec& json, RowResult& row) {
  MapFields(json, row.row.series);
  MapSize(json, "bytes", row.row.size);
  MapSize(json, "bus_bytes", row.bus_size);
  json("uneven", row.uneven);
  MapTime(json, "min_us", row.time_us.min);
  MapTime(json, "p50_us", row.time_us.p50);
  MapTime(json, "p75_us", row.time_us.p75);
  MapTime(json, "p95_us", row.time_us.p95);
  MapTime(json, "max_us", row.time_us.max);
  MapTime(json, "mean_us", row.mean_us);
  MapBandwidth(json, row.bandwidth);
  json.IfPresent("expected", row.expected);
  json.NullIfEmpty("choices", row.choices);
  MapTime(json, "samples_us", row.samples_us);
}

struct SweepResult {
  static constexpr std::string_view kDocument = "bench";

  SweepSettings settings;
  RunOptions options;
  std::vector<Group> groups;
  std::vector<RowResult> rows;
  std::vector<RankEnvironment> ranks;
  std::optional<bool> verified;
  std::vector<std::string> wrong_outputs;
  Notes notes;
  std::optional<PartialRun> partial;
  Provenance provenance;
  std::vector<CommunicatorTransports> communicators;
  // Absent unless some row has an expectation.
  std::optional<KnownMachine> machine;

  // Absent if the rows are of several kinds.
  std::optional<Kind> OnlyKind() const;
};

// On reading, it checks them against the rest.
void MapRowsAndRanks(Codec& json, SweepResult& result);

inline void MapFields(Codec& json, SweepResult& result) {
  json("partial", result.partial);
  json.Derived("collective", result.OnlyKind());
  json("world_size", result.settings.world_size);
  int32_t group_size = result.settings.group_size();
  json("group_size", group_size);
  json("verified", result.verified);
  json("wrong_outputs", result.wrong_outputs);
  json.Nested("settings", [&](Codec& settings) {
    MapFields(settings, result.options);
    MapFields(settings, result.settings);
  });
  json.IfPresent("machine", result.machine);
  json("groups", result.groups);
  json.IfPresent("communicators", result.communicators);
  MapRowsAndRanks(json, result);
  json.Require(group_size == result.settings.group_size(), "group_size");
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_SWEEP_RESULT_H_
