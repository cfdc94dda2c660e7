#ifndef COMMREPLAY_REPLAY_ANALYSIS_STATISTICS_H_
#define COMMREPLAY_REPLAY_ANALYSIS_STATISTICS_H_

#include <optional>
#include <vector>

#include "replay/result/result.h"

namespace commreplay {

// Absent for no samples.
std::optional<double> Median(std::vector<double> samples);
std::optional<double> Mean(const std::vector<double>& samples);
// `fraction` is from 0 to 1. Between two samples, it interpolates.
std::optional<double> Quantile(std::vector<double> samples, double fraction);

// Adds each sample to the total at its index.
void AddEach(const std::vector<double>& samples, std::vector<double>& totals);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_STATISTICS_H_
