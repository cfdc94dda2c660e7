#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_TRIM_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_TRIM_H_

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

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_TRIM_H_
