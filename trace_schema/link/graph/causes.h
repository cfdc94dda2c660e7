#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_CAUSES_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_CAUSES_H_

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "trace_schema/link/graph/activity.h"
#include "trace_schema/link/graph/unnamed_waits.h"

namespace commreplay {

// A place where the host cannot go on before some activities have finished.
struct HostBlock {
  // The number of activities issued before it.
  int32_t position = 0;
  // How long that held the host in the recording; empty if they had finished already.
  TimeSpan blocked;
  NodeList on;
};

// Why each thing happened when it did. All lists hold indices into Activities::all.
struct Causes {
  // For each activity that waits for earlier ones on other queues, those. Most wait for none.
  absl::flat_hash_map<int32_t, NodeList> after;
  // By rising position.
  std::vector<HostBlock> host_blocks;
  UnnamedWaits unnamed_waits;

  NodeList After(int32_t activity) const {
    const auto found = after.find(activity);
    return found == after.end() ? NodeList() : found->second;
  }
};

// Takes the edges that the trace states, and infers others from the habits of PyTorch programs and
// from stalls that end just when other work does. No edge contradicts the recorded times.
Causes FindCauses(const RankRecord& record, const Activities& activities);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_CAUSES_H_
