#ifndef COMMREPLAY_REPLAY_SIMULATE_COSTS_H_
#define COMMREPLAY_REPLAY_SIMULATE_COSTS_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <span>

#include "replay/analysis/machines/cluster.h"
#include "trace_schema/link/checked_job.h"

namespace commreplay {

// What one member's part in a call takes, once its partners have arrived.
struct Cost {
  // Passes whatever else is going on.
  Nanos fixed{0};
  // Then each port needs this long, if no other call shares it.
  std::array<Nanos, kPortCount> on_port{};
  // The member's part is over when its own ports are through, whatever its partners still need.
  bool ends_alone = false;

  Nanos& operator[](Port port) { return on_port[static_cast<int>(port)]; }
};

class CostModel {
 public:
  virtual ~CostModel() = default;

  virtual Cost CostOf(CallRef call) = 0;
  // False for measured times that include any sharing of links already: all their cost is fixed.
  virtual bool uses_ports() const = 0;
  // Whether the member does not wait for its partners, as the sender of a buffered message need
  // not. Its cost then counts from its own arrival.
  virtual bool LeavesEarly(CallRef /*call*/) const { return false; }
  // The same model with its network at its best or its worst. Null if it leaves no such doubt.
  virtual std::unique_ptr<CostModel> WithNetworkAt(bool /*best*/) const { return nullptr; }
  // What the model is, and where it had to guess. Complete once every call has been asked for.
  virtual Notes notes() const = 0;
};

// Rounds, and caps at the longest time that can be summed safely.
inline Nanos FromMicros(double micros) {
  constexpr Nanos kLongestCall = std::chrono::hours(24);
  return Nanos(std::llround(std::clamp(micros, 0.0, ToMicros(kLongestCall)) * 1e3));
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_COSTS_H_
