#ifndef COMMREPLAY_REPLAY_SIMULATE_SIMULATION_H_
#define COMMREPLAY_REPLAY_SIMULATE_SIMULATION_H_

#include <vector>

#include "replay/analysis/steps.h"
#include "replay/result/prediction.h"
#include "replay/simulate/costs.h"
#include "trace_schema/link/check/walk.h"

namespace commreplay {

// Walks `job` to its end, with each cost multiplied by `scale`. Calls that are on one port at one
// time share it equally, and the members of such a collective end with the slowest.
Walk Simulate(const CheckedJob& job, CostModel& costs, double scale, double host_cut = 0);

// The same for a copy of the job's workload in which only the gaps and the ranks' starts differ.
Walk SimulateWithGaps(const CheckedJob& job, const Workload& gaps, CostModel& costs, double scale,
                      double host_cut);

// As Simulate, with calls that take no time once their members have arrived.
Walk SimulateFreeCommunication(const CheckedJob& job, const CostModel& costs, double host_cut = 0);

StepLengths StepsOf(const Workload& workload, const Walk& finished);

// In the order of time and without holes, from the earliest rank's start to the last end.
std::vector<PathSegment> FindCriticalPath(const CheckedJob& job, const Walk& finished);

// By group.
std::vector<Exposure> MeasureExposure(const Workload& workload, const Walk& finished);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_SIMULATION_H_
