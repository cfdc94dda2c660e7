#ifndef COMMREPLAY_TOOLS_COMMREPLAY_RANKS_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_RANKS_H_

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tools/commreplay/command.h"
#include "tools/commreplay/flags/result_flags.h"
#include "tools/commreplay/flags/run_flags.h"
#include "tools/commreplay/flags/trace_flags.h"
#include "tools/commreplay/run_log.h"

namespace commreplay {

// A run of `replay` or `bench`, as the flags ask for it.
struct RunRequest {
  // Without paths, nothing is read.
  const TraceFlags& traces;
  const RunFlags& flags;
  RunOptions options;
  ResultFlags& result;
  bool json = false;
};

// `started` is the number of ranks that the user's launcher or torchrun started, if either did.
using JobPlanner = absl::FunctionRef<absl::StatusOr<PlannedJob>(Workload workload,
                                                                std::optional<int32_t> started)>;

// Reads, plans, runs and reports. Under the user's launcher this process is one of the ranks, and
// only rank 0 plans, reports and gives the exit status: if the others failed too, the launcher
// could end it before it had printed. Otherwise this process starts the ranks.
//
// A run that ends early is an error. It leaves a partial result or, under the user's launcher, the
// log from which `report` makes one.
absl::StatusOr<ExitStatus> RunOnRanks(const RunRequest& request, JobPlanner plan);

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_RANKS_H_
