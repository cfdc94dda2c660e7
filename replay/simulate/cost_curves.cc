#include "replay/simulate/cost_curves.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "replay/analysis/statistics.h"

namespace commreplay {

namespace {

// How far beyond its largest size a curve is still preferred to those of other calls.
constexpr int64_t kFarthestReach = 8;
// Up to this size a call's time is mostly latency, and so holds for smaller ones too.
constexpr Bytes kLatencyBound{64 << 10};

}  // namespace

CallShape ShapeOf(Kind kind, const Group& group) {
  const int32_t stride =
      group.size() > 1 ? std::abs((group.members[1] - group.members[0]).value()) : 0;
  return {IsPointToPoint(kind) ? Kind::kSend : kind, group.fabric, group.size(), stride};
}

CostCurves::CostCurves(const std::vector<TimedCall>& measured) {
  std::map<std::pair<CallShape, Bytes>, std::vector<double>> samples;
  for (const TimedCall& call : measured)
    samples[{call.shape, call.bus_size}].push_back(call.transfer_us);
  for (const auto& [key, times] : samples) curves_[key.first][key.second] = *Median(times);
}

CostCurves::Estimate CostCurves::At(const CallShape& shape, Bytes bus_size) const {
  const auto distance = [&](const auto& entry) {
    const CallShape& other = entry.first;
    // Far smaller calls show latency, not bandwidth. Among such curves, the longest is the best.
    const Bytes largest = entry.second.rbegin()->first;
    const Bytes shortfall = largest < bus_size / kFarthestReach ? bus_size - largest : Bytes(0);
    return std::tuple(shortfall, other.fabric != shape.fabric, other.kind != shape.kind,
                      std::abs(std::log(static_cast<double>(other.group_size) / shape.group_size)),
                      other.stride != shape.stride);
  };
  const auto& [nearest, curve] = *std::ranges::min_element(curves_, {}, distance);
  CallShape wanted = shape;
  if (nearest.stride == 0) wanted.stride = 0;
  const auto amount = [](Bytes size) { return static_cast<double>(size.value()); };
  const auto above = curve.lower_bound(bus_size);
  if (above == curve.end()) {
    const auto& [largest, time] = *curve.rbegin();
    return {largest > Bytes(0) ? time * amount(bus_size) / amount(largest) : time, true,
            largest < bus_size / kFarthestReach};
  }
  if (above == curve.begin()) {
    return {above->second, nearest != wanted || above->first != bus_size,
            above->first > kLatencyBound && above->first / kFarthestReach > bus_size};
  }
  const auto below = std::prev(above);
  const double part = amount(bus_size - below->first) / amount(above->first - below->first);
  return {std::lerp(below->second, above->second, part), nearest != wanted};
}

}  // namespace commreplay
