#ifndef COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_UNTIMED_LAUNCHES_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_UNTIMED_LAUNCHES_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/experiment/regress/bug_report/public_dumps.h"
#include "replay/experiment/trials/variant_resolver.h"

namespace commreplay {

// Launches that are no trials, and ask NCCL for what it cannot be asked while it is timed. Every
// host can reach `folder`, which is the experiment's. Nothing is left in it.

struct StartUpDumps {
  absl::StatusOr<PublicTopology> topology;
  // Of rank 0.
  PublicLog log;
  // The hosts are in the order of their first ranks.
  std::vector<std::vector<GlobalRank>> ranks_of_hosts;
};

// Makes one communicator of all ranks, and no call. The job's own communicators will not do: the
// first member of each would write the dump, and with that communicator's GPUs alone.
absl::StatusOr<StartUpDumps> DumpStartUp(ResolvedVariant variant, int32_t ranks,
                                         const std::filesystem::path& folder);

// The job's classes with their choices, from a release that can only log those for every call.
absl::StatusOr<std::vector<ClassTime>> LogChoices(ResolvedVariant variant, const CheckedJob& job,
                                                  const JobPlan& plan,
                                                  const std::filesystem::path& folder);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_UNTIMED_LAUNCHES_H_
