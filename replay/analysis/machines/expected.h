#ifndef COMMREPLAY_REPLAY_ANALYSIS_MACHINES_EXPECTED_H_
#define COMMREPLAY_REPLAY_ANALYSIS_MACHINES_EXPECTED_H_

#include <optional>
#include <span>
#include <string>

#include "replay/analysis/measured_run.h"
#include "replay/result/nccl_tests/run.h"

// Sets measured bus bandwidth beside what the machine is known to reach.

namespace commreplay {

// These add a warning for what is far below. An unknown machine gets no expectation.

std::optional<BandwidthCheck> CheckBandwidth(const MeasuredRun& run, Notes& notes);
void AddExpectations(SweepResult& sweep);
void AddExpectations(NcclTestsRun& run, const StatedMachine& stated, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_MACHINES_EXPECTED_H_
