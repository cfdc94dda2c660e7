#ifndef COMMREPLAY_REPLAY_SIMULATE_COST_CURVES_H_
#define COMMREPLAY_REPLAY_SIMULATE_COST_CURVES_H_

#include <cstdint>
#include <map>
#include <vector>

#include "trace_schema/model/workload.h"

namespace commreplay {

// What a measured time says about other calls depends on these.
struct CallShape {
  // kSend for sends and receives.
  Kind kind = Kind::kBarrier;
  Fabric fabric = Fabric::kDevice;
  int32_t group_size = 1;
  // Between the group's first two members: groups of one stride cross the same kinds of link. 0 if
  // unknown.
  int32_t stride = 0;

  friend auto operator<=>(const CallShape&, const CallShape&) = default;
};

CallShape ShapeOf(Kind kind, const Group& group);

struct TimedCall {
  CallShape shape;
  Bytes bus_size;
  double transfer_us = 0;
};

// Transfer time against size, from measurements.
class CostCurves {
 public:
  struct Estimate {
    double transfer_us = 0;
    // From another kind or size of group, or from beyond the measured sizes.
    bool extrapolated = false;
    // Far from every measured size, where latency and bandwidth may be taken for each other.
    bool far_out = false;
  };

  // `measured` is not empty.
  explicit CostCurves(const std::vector<TimedCall>& measured);

  // Linear between measured sizes, at the largest one's bandwidth above them, and at the smallest
  // one's time below them.
  Estimate At(const CallShape& shape, Bytes bus_size) const;

 private:
  // The median time of each size.
  std::map<CallShape, std::map<Bytes, double>> curves_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_COST_CURVES_H_
