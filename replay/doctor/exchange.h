#ifndef COMMREPLAY_REPLAY_DOCTOR_EXCHANGE_H_
#define COMMREPLAY_REPLAY_DOCTOR_EXCHANGE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "replay/doctor/diagnosis.h"
#include "replay/plan/rank_plan.h"

// The doctor's exchange is an ordinary replay of a tiny job, and so fails as a replay would.

namespace commreplay {

// An all-reduce and an all-to-all among all ranks.
absl::StatusOr<std::vector<RankPlan>> PlanExchange(int32_t world_size);

// Adds how the exchange went, and what its ranks noticed.
void RecordExchange(BackendChoice backend, const absl::StatusOr<std::vector<RankTimings>>& outcome,
                    Diagnosis& diagnosis);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_DOCTOR_EXCHANGE_H_
