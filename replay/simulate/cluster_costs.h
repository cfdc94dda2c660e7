#ifndef COMMREPLAY_REPLAY_SIMULATE_CLUSTER_COSTS_H_
#define COMMREPLAY_REPLAY_SIMULATE_CLUSTER_COSTS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "replay/analysis/machines/cluster.h"
#include "replay/simulate/costs.h"

namespace commreplay {

// It is an error if the job does not fit. The job outlives the model.
absl::StatusOr<std::unique_ptr<CostModel>> ClusterCosts(const CheckedJob& job,
                                                        const Cluster& cluster);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_CLUSTER_COSTS_H_
