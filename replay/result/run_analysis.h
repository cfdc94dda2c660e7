#ifndef COMMREPLAY_REPLAY_RESULT_RUN_ANALYSIS_H_
#define COMMREPLAY_REPLAY_RESULT_RUN_ANALYSIS_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "replay/result/run_setup.h"

// Where a step goes, whether its bandwidth is normal, and which groups are slow.

namespace commreplay {

// The calls of one dimension or of one origin: what the mean rank has of them in a step.
struct CallsInStep {
  // Empty for the calls whose origin is unknown.
  std::string name;
  double calls = 0;
  double bytes = 0;
  // Of those that have times.
  std::optional<double> transfer_us;
  // The parts of the step in which nothing is computed, and they transfer, or wait for other ranks.
  std::optional<double> exposed_us;
  std::optional<double> wait_us;
};

inline void MapFields(Codec& json, CallsInStep& calls) {
  json.NullIfEmpty("name", calls.name);
  json("calls", calls.calls);
  json("bytes", calls.bytes);
  MapTime(json, "transfer_us", calls.transfer_us);
  MapTime(json, "exposed_us", calls.exposed_us);
  MapTime(json, "wait_us", calls.wait_us);
}

struct DimensionInStep : CallsInStep {
  // As Name(Parallelism) gives it.
  std::string parallelism;
  int64_t groups = 0;
  // Of its first group.
  int32_t group_size = 0;
};

inline void MapFields(Codec& json, DimensionInStep& dimension) {
  MapFields(json, static_cast<CallsInStep&>(dimension));
  json.NullIfEmpty("parallelism", dimension.parallelism);
  json("groups", dimension.groups);
  json("group_size", dimension.group_size);
}

// They add up to the step. Each instant counts once, for the first part that it belongs to.
struct StepParts {
  double compute_us = 0;
  double transfer_us = 0;
  // Absent if no call has the times of two members. It is then within `transfer_us`.
  std::optional<double> wait_us;
  double idle_us = 0;

  double step_us() const { return compute_us + transfer_us + wait_us.value_or(0) + idle_us; }
};

inline void MapFields(Codec& json, StepParts& parts) {
  json.Derived("step_us", parts.step_us());
  json("compute_us", parts.compute_us);
  json("exposed_transfer_us", parts.transfer_us);
  json("wait_us", parts.wait_us);
  json("idle_us", parts.idle_us);
}

// A rank that comes last to calls.
struct AwaitedRank {
  GlobalRank rank;
  // In a step: those calls, and the sum of their members' mean waits.
  double calls = 0;
  double wait_us = 0;
};

inline void MapFields(Codec& json, AwaitedRank& awaited) {
  json("rank", awaited.rank);
  json("calls", awaited.calls);
  MapTime(json, "wait_us", awaited.wait_us);
}

// Means over the ranks, and over the steps that count.
struct StepBreakdown {
  // Absent without the times of compute.
  std::optional<StepParts> parts;
  // Some waiting may be in the transfer times.
  bool upper_bound = false;
  // Each with the most time first. There are no origins if no call has one.
  std::vector<DimensionInStep> dimensions;
  std::vector<CallsInStep> origins;
  std::vector<AwaitedRank> awaited;

  // Of all dimensions, exposed or not. Absent if no call has a time.
  std::optional<double> TransferUs() const;
};

inline void MapFields(Codec& json, StepBreakdown& breakdown) {
  json("parts", breakdown.parts);
  json.Derived("transfer_us", breakdown.TransferUs());
  json("upper_bound", breakdown.upper_bound);
  json("dimensions", breakdown.dimensions);
  json("origins", breakdown.origins);
  json("awaited_ranks", breakdown.awaited);
}

// By rank.
using KnownHosts = std::map<int64_t, std::string>;
// Leaves out the empty ones.
KnownHosts HostsByRank(std::span<const std::string> hosts);

// The machine that a GPU was recognised as.
struct KnownMachine {
  std::string name;
  // What each GPU is taken to have. Absent if no call crosses nodes.
  std::optional<double> network_gbit;

  // "h100-sxm, with a network of 400 Gbit/s for each GPU".
  std::string Describe() const;
};

inline void MapFields(Codec& json, KnownMachine& machine) {
  json("name", machine.name);
  json("network_gbit", machine.network_gbit);
}

// What a call should reach on a known machine.
struct Expectation {
  double bus_gbps = 0;
  bool far_below = false;
};

inline void MapFields(Codec& json, Expectation& expected) {
  json("busbw_gbps", expected.bus_gbps);
  json("far_below", expected.far_below);
}

// Calls of one dimension and kind whose sizes lie within a power of two. The figures are those of
// the call that is in the middle, by how near it comes to what is expected.
struct BandwidthRow {
  std::string dimension;
  Kind kind = Kind::kAllReduce;
  int32_t ranks = 0;
  int32_t nodes = 0;
  Bytes size;
  int64_t count = 0;
  double bus_gbps = 0;
  // Its time may include waiting.
  bool lower_bound = false;
  Expectation expected;

  // Roughly that of all its calls.
  double TimeUs() const {
    return static_cast<double>(count) * static_cast<double>(size.value()) / bus_gbps / 1e3;
  }
};

inline void MapFields(Codec& json, BandwidthRow& row) {
  json("dimension", row.dimension);
  json("kind", row.kind);
  json("ranks", row.ranks);
  json("nodes", row.nodes);
  MapSize(json, "bytes", row.size);
  json("count", row.count);
  json("busbw_gbps", row.bus_gbps);
  json("lower_bound", row.lower_bound);
  json("expected", row.expected);
}

struct BandwidthCheck {
  KnownMachine machine;
  // Those far below come first, and then those that take most time.
  std::vector<BandwidthRow> rows;
};

inline void MapFields(Codec& json, BandwidthCheck& check) {
  json("machine", check.machine);
  json("rows", check.rows);
}

// A group, or the ranks of some sends and receives, beside others that make the same calls.
struct GroupBesideItsLike {
  std::string dimension;
  std::vector<GlobalRank> ranks;
  // Sorted. Empty if unknown.
  std::vector<std::string> hosts;
  // Its transfer times over those of its like.
  double ratio = 1;
  bool slow = false;
};

inline void MapFields(Codec& json, GroupBesideItsLike& group) {
  json("dimension", group.dimension);
  json("ranks", group.ranks);
  json("hosts", group.hosts);
  json("ratio", group.ratio);
  json("slow", group.slow);
}

// What some slow groups share, and no sound group uses.
struct SlowPart {
  enum class Sort : uint8_t {
    kHost,
    // A rank's GPU, or its adapter.
    kRank,
    kLink,
    // Any of the ranks and hosts, or a link between them.
    kUndecided,
  };

  Sort sort = Sort::kUndecided;
  std::vector<std::string> hosts;
  std::vector<GlobalRank> ranks;
  // Those that it explains, and the median of their ratios.
  int64_t groups = 0;
  double ratio = 1;

  // In a sentence. `group` is the word for one.
  std::string Describe(std::string_view group = "group") const;
};

std::string_view Name(SlowPart::Sort sort);
constexpr int ValueCount(SlowPart::Sort) {
  return static_cast<int>(SlowPart::Sort::kUndecided) + 1;
}

inline void MapFields(Codec& json, SlowPart& part) {
  json("what", part.sort);
  json("hosts", part.hosts);
  json("ranks", part.ranks);
  json("slow_groups", part.groups);
  json("ratio", part.ratio);
}

struct LikeGroups {
  int64_t compared = 0;
  // The slowest of those, first.
  std::vector<GroupBesideItsLike> groups;
  // The one that explains most comes first.
  std::vector<SlowPart> slow;
};

inline void MapFields(Codec& json, LikeGroups& like) {
  json("compared", like.compared);
  json("slow", like.slow);
  json("groups", like.groups);
}

// What is said of one run: a recording, a replay or a prediction.
struct RunAnalysis {
  StepBreakdown breakdown;
  // Absent on an unknown machine.
  std::optional<BandwidthCheck> bandwidth;
  // Absent if no group with times has a like.
  std::optional<LikeGroups> like_groups;
};

inline void MapFields(Codec& json, RunAnalysis& analysis) {
  json("breakdown", analysis.breakdown);
  json("bandwidth", analysis.bandwidth);
  json("like_groups", analysis.like_groups);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_RUN_ANALYSIS_H_
