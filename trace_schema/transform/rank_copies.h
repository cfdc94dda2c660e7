#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_RANK_COPIES_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_RANK_COPIES_H_

#include <cstdint>
#include <vector>
#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// The recorded rank that stands in for an absent one.
struct RankCopy {
  GlobalRank absent;
  // Index into Workload::ranks.
  int32_t model = 0;
  // Its sends and receives go round a ring, so its peers keep their distance within the group.
  // Otherwise it is the same stage of another pipeline, and they keep their distance in the job.
  bool in_ring = false;
};

// One for each of `wanted`, which are absent and rise. Where no recorded rank does what an absent
// one does, the error names the ranks to record.
absl::StatusOr<std::vector<RankCopy>> ChooseRankCopies(const Workload& workload,
                                                       const std::vector<GlobalRank>& wanted);

// The error for ranks that cannot be inferred, because of `reason`.
absl::Status MustRecord(const Workload& workload, const std::vector<GlobalRank>& ranks,
                        const std::string& reason);

// Gives the ranks of `whole` that `recorded` lacks the all-to-all shares that the recorded ranks
// show. It is an error if those are uneven and leave traffic between two absent ranks unknown.
absl::StatusOr<Workload> InferAllToAllSplits(Workload whole, const Workload& recorded);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_RANK_COPIES_H_
