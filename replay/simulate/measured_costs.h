#ifndef COMMREPLAY_REPLAY_SIMULATE_MEASURED_COSTS_H_
#define COMMREPLAY_REPLAY_SIMULATE_MEASURED_COSTS_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/analysis/figures.h"
#include "replay/simulate/cost_curves.h"
#include "replay/simulate/costs.h"

// Costs from measurements. The arguments of each model outlive it.

namespace commreplay {

// The recorded times. A call without one gets an estimate from the others; it is an error if none
// has one.
absl::StatusOr<std::unique_ptr<CostModel>> RecordedCosts(const CheckedJob& job,
                                                         const RecordedFigures& recorded);

// What a run on the target cluster measured.
struct Calibration {
  std::string source;
  // Not empty.
  std::vector<TimedCall> calls;
  // Each call ran alone, so that calls that overlap must still share their links.
  bool calls_ran_alone = false;
  // On mocks. The name is part of the library's interface.
  bool ran_on_doubles = false;
  // Those of the run that bear on its calls' times.
  Notes warnings;
};

std::unique_ptr<CostModel> CalibratedCosts(const CheckedJob& job, const Calibration& calibration);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_MEASURED_COSTS_H_
