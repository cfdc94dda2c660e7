#include "replay/analysis/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace commreplay {

std::optional<double> Median(std::vector<double> samples) {
  if (samples.empty()) return std::nullopt;
  std::ranges::sort(samples);
  return std::midpoint(samples[(samples.size() - 1) / 2], samples[samples.size() / 2]);
}

std::optional<double> Mean(const std::vector<double>& samples) {
  if (samples.empty()) return std::nullopt;
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

std::optional<double> Quantile(std::vector<double> samples, double fraction) {
  if (samples.empty()) return std::nullopt;
  std::ranges::sort(samples);
  const double place = fraction * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)],
                   place - static_cast<double>(below));
}

void AddEach(const std::vector<double>& samples, std::vector<double>& totals) {
  totals.resize(std::max(totals.size(), samples.size()));
  for (size_t index = 0; index < samples.size(); ++index) totals[index] += samples[index];
}

}  // namespace commreplay
