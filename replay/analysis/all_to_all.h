#ifndef COMMREPLAY_REPLAY_ANALYSIS_ALL_TO_ALL_H_
#define COMMREPLAY_REPLAY_ANALYSIS_ALL_TO_ALL_H_

#include <cstdint>
#include <vector>

#include "replay/result/result.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// By rising group. A side has at most 64 cells, and fewer in a job of very many groups; if that is
// not enough, the later groups are left out with a note.
std::vector<AllToAllMatrix> SumAllToAlls(const Workload& workload, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_ALL_TO_ALL_H_
