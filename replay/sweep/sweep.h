#ifndef COMMREPLAY_REPLAY_SWEEP_SWEEP_H_
#define COMMREPLAY_REPLAY_SWEEP_SWEEP_H_

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/result/sweep_result.h"
#include "trace_schema/model/shares.h"
#include "trace_schema/model/workload.h"

// What a size sweep measures.

namespace commreplay {

inline constexpr Bytes kLargestSweptSize{int64_t{8} << 30};
inline constexpr int64_t kMostSweepRows = 10'000;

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
