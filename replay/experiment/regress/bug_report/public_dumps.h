#ifndef COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_PUBLIC_DUMPS_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_PUBLIC_DUMPS_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace commreplay {

// What a bug report may show of the files that NCCL writes. Each is built anew from the parts that
// are known to be harmless, so whatever a later release or a plugin adds is left out.

struct PublicTopology {
  // NCCL can load it. The hashes of hosts and the GUIDs of NICs are numbered.
  std::string xml;
  // Of the oldest GPU: 90 for sm_90. It is 0 if none says.
  int capability = 0;
};

// From a file that NCCL_TOPO_DUMP_FILE named.
absl::StatusOr<PublicTopology> PublicTopologyOf(std::string_view dump);

struct PublicLog {
  // What NCCL made of the topology: its searches, rings, trees, channels and model of costs.
  std::string lines;
  // "2.28.9+cuda13.0", or empty.
  std::string version;
  bool is_of_first_rank = false;
};

// From one process's file that NCCL_DEBUG_FILE named.
PublicLog PublicLogOf(std::string_view log);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_PUBLIC_DUMPS_H_
