#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_MERGED_PROFILE_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_MERGED_PROFILE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/io/json/view.h"
#include "trace_schema/readers/pytorch/recording.h"

// Tools merge the profiles of several ranks into one file, in which only `pid` tells them apart.

namespace commreplay::pytorch {

// An event's `pid`, which is a process or a GPU. A merged profile may put a label before it, as in
// "[TP01] 4711".
struct Pid {
  std::string label;
  int64_t number = -1;

  friend auto operator<=>(const Pid&, const Pid&) = default;
};
Pid PidOf(JsonView pid);

using ObservationsByPid = std::map<Pid, Observations>;

// One recording for each process, with the work of its GPUs. `common` has no observations, and
// describes the first process.
absl::StatusOr<std::vector<Recording>> SplitByProcess(ObservationsByPid seen,
                                                      const Recording& common);

// Gives the ranks in their order to the processes that show none. An error if two show the same.
absl::Status SettleMergedRanks(std::vector<FileRecord>& records);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_MERGED_PROFILE_H_
