#include "replay/analysis/statistics.h"

#include <algorithm>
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

std::optional<double> Ratio(std::optional<double> dividend, std::optional<double> divisor) {
  if (!dividend || !divisor || *divisor <= 0) return std::nullopt;
  return *dividend / *divisor;
}

}  // namespace commreplay
