#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_TRIM_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_TRIM_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

struct TrimOptions {
  // Some files are cut short, so sends and receives at the end may have lost their partners.
  bool cut_short = false;
};

// Keeps the calls that lie in every member's recording, with a note. A call that a member lacks in
// the middle of its recording is an error. Excerpts of NCCL logs are aligned first.
absl::StatusOr<Workload> TrimToCommonRange(Workload workload, const TrimOptions& options);

// If two ranks recorded no step in common, the sentences that say so and give the way on. That
// explains whatever they disagree on. `a` and `b` are indices into Workload::ranks.
std::optional<std::string> BlameDifferentSteps(const Workload& workload, int32_t a, int32_t b);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_TRIM_H_
