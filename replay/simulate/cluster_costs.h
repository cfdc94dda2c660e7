#ifndef COMMREPLAY_REPLAY_SIMULATE_CLUSTER_COSTS_H_
#define COMMREPLAY_REPLAY_SIMULATE_CLUSTER_COSTS_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "replay/simulate/costs.h"

namespace commreplay {

// Ranks fill the nodes in order.
struct Cluster {
  // What one GPU has, in each direction.
  struct Link {
    double latency_us = 0;
    double gigabytes_per_second = 0;
  };

  std::string source;
  int64_t nodes = 1;
  int32_t gpus_per_node = 1;
  Link within_node;
  Link between_nodes;
};

// Latency for each hop, and bytes over bandwidth. It is an error if the job does not fit. Both
// arguments outlive the model.
absl::StatusOr<std::unique_ptr<CostModel>> ClusterCosts(const CheckedJob& job,
                                                        const Cluster& cluster);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_CLUSTER_COSTS_H_
