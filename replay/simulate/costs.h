#ifndef COMMREPLAY_REPLAY_SIMULATE_COSTS_H_
#define COMMREPLAY_REPLAY_SIMULATE_COSTS_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "trace_schema/link/checked_job.h"

namespace commreplay {

// Each rank sends and receives through two links: one within its node, and one to other nodes.
enum class Port : uint8_t { kNodeOut, kNodeIn, kNetworkOut, kNetworkIn };
inline constexpr int kPortCount = static_cast<int>(Port::kNetworkIn) + 1;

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
