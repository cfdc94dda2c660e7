#ifndef COMMREPLAY_REPLAY_LAUNCH_WORKLOAD_PARTS_H_
#define COMMREPLAY_REPLAY_LAUNCH_WORKLOAD_PARTS_H_

#include <vector>

#include "trace_schema/model/workload.h"

// A large workload is encoded in parts, since its bytes would double the memory that it takes.

namespace commreplay {

// The first part has all but the ranks. Each other has only the ranks that share one program.
std::vector<Workload> SplitByProgram(const Workload& workload);
Workload JoinParts(std::vector<Workload> parts);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_WORKLOAD_PARTS_H_
