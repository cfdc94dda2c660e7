#ifndef COMMREPLAY_REPLAY_REPORT_ENVIRONMENT_TEXT_H_
#define COMMREPLAY_REPLAY_REPORT_ENVIRONMENT_TEXT_H_

#include <string>
#include <vector>

#include "replay/engine/rank_timings.h"
#include "replay/report/table.h"

namespace commreplay {

// By rank. They are not copied, since each has an entry for every call.
using RankEnvironments = std::vector<const RankEnvironment*>;

// For a headline: "NCCL 2.28.9 on NVIDIA H100 and Open MPI v4.1.4".
std::string DescribeLibraries(const RankEnvironments& ranks);

// The GPU library's file, network and timer, then the requested and effective settings side by
// side. Ranks that are alike share a line. Empty if there is nothing to say. A summary leaves out
// what Open MPI's own files set.
std::string FormatEnvironment(const RankEnvironments& ranks, Detail detail = Detail::kSummary);

// "Ring/LL128/16", or kMissing.
std::string FormatChoices(const std::vector<AlgorithmChoice>& choices);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_ENVIRONMENT_TEXT_H_
