#ifndef COMMREPLAY_REPLAY_ANALYSIS_TRAFFIC_H_
#define COMMREPLAY_REPLAY_ANALYSIS_TRAFFIC_H_

#include <optional>
#include <vector>

#include "replay/analysis/inspection.h"

// Summaries of what a workload sends. None needs its calls to match.

namespace commreplay {

RankInspection InspectRank(const RankTrace& trace);
std::vector<GroupInspection> InspectGroups(const Workload& workload);
std::vector<SizeBand> FindSizeBands(const Workload& workload);
std::optional<Imbalance> FindUnevenAllToAlls(const Workload& workload);
std::optional<Misalignment> FindMisalignedShares(const Workload& workload);

// By rising group. A side has at most 64 cells, and fewer in a job of very many groups; if that is
// not enough, the later groups are left out with a note.
std::vector<AllToAllMatrix> SumAllToAlls(const Workload& workload, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_TRAFFIC_H_
