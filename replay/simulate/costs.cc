#include "replay/simulate/costs.h"

#include <algorithm>
#include <cmath>

namespace commreplay {

Nanos FromMicros(double micros) {
  constexpr Nanos kLongestCall = std::chrono::hours(24);
  return Nanos(std::llround(std::clamp(micros, 0.0, ToMicros(kLongestCall)) * 1e3));
}

}  // namespace commreplay
