#ifndef COMMREPLAY_REPLAY_ANALYSIS_ALL_TO_ALL_H_
#define COMMREPLAY_REPLAY_ANALYSIS_ALL_TO_ALL_H_

#include <cstdint>
#include <vector>

#include "trace_schema/model/workload.h"

namespace commreplay {

// Who sends how much to whom, summed over the all-to-alls of one group.
struct AllToAllMatrix {
  // Index into the groups.
  int32_t group = 0;
  int64_t calls = 0;
  // How many members, in group-rank order, share a row or a column. The last may have fewer.
  int32_t block = 1;
  // By sender, then receiver. The diagonal includes what a member keeps.
  std::vector<std::vector<int64_t>> bytes;
};

// By rising group. A side has at most 64 cells, and fewer in a job of very many groups; if that is
// not enough, the later groups are left out with a note.
std::vector<AllToAllMatrix> SumAllToAlls(const Workload& workload, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_ALL_TO_ALL_H_
