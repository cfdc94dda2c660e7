#ifndef COMMREPLAY_REPLAY_SWEEP_SWEEP_H_
#define COMMREPLAY_REPLAY_SWEEP_SWEEP_H_

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/model/shares.h"
#include "trace_schema/model/workload.h"

// What a size sweep measures.

namespace commreplay {

inline constexpr Bytes kLargestSweptSize{int64_t{8} << 30};
inline constexpr int64_t kMostSweepRows = 10'000;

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
  // For each row, in each pass.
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

struct Sweep {
  SweepSettings settings;
  std::vector<SweepRow> rows;
  Notes notes;
};

// Refuses what cannot be run. Rows that could only be run at another size are left out, with a
// note.
absl::StatusOr<Sweep> MakeSweep(SweepSettings settings, const std::vector<SweepRow>& wanted);

// From `first` up to `last`: each size is the one before times `factor`, plus `step`.
absl::StatusOr<std::vector<Bytes>> SizeLadder(Bytes first, Bytes last, int32_t factor, Bytes step);

// The distinct calls of a job. A send or receive becomes a pair.
std::vector<SweepRow> RowsOfTrace(const Workload& workload, Notes& notes);

// Each member's share. Empty where they are all equal, or the kind has none.
Shares UnevenShares(const SweepSettings& settings, const SweepRow& row);

// The sender and the receiver of each message of a point-to-point call.
std::vector<std::pair<GroupRank, GroupRank>> MessagesOf(const SweepSettings& settings,
                                                        const Series& series);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SWEEP_SWEEP_H_
