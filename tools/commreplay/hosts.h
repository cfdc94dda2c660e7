#ifndef COMMREPLAY_TOOLS_COMMREPLAY_HOSTS_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_HOSTS_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "tools/commreplay/flags/run_flags.h"
#include "tools/commreplay/flags/trace_flags.h"

// The hosts that a command has been given by torchrun or by Slurm, where it starts the ranks
// itself.

namespace commreplay {

// Under torchrun the files may be on any of the nodes, so their ranks read them.
absl::StatusOr<Workload> LoadOnHosts(const TraceFlags& traces, const RunFlags& flags = {});

// Gives `launch` the launcher of those hosts, unless it has one.
void UseHosts(int ranks, LaunchOptions& launch, Notes& notes);

// An error unless the job has the ranks that were `started`, if any were.
absl::Status CheckRankCount(const std::string& source, int32_t ranks,
                            std::optional<int32_t> started);

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_HOSTS_H_
