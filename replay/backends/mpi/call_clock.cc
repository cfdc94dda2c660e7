#include "replay/backends/mpi/call_clock.h"

#include <cmath>
#include <fstream>
#include <string>
#include <utility>

namespace commreplay::mpi {
namespace {

// A reading of Clock that took longer was interrupted, and so belongs to no one tick.
constexpr uint64_t kMostTicksOfReading = 500;
// That leaves the rate good to 1 in 5,000, and so a time to 20 ns at the end of an anchor's reach.
constexpr Nanos kRatePeriod = std::chrono::milliseconds(1);
constexpr Nanos kAnchorReach = std::chrono::microseconds(100);
constexpr double kMostChangeOfRate = 0.01;

}  // namespace

bool ClockRunsOnTsc() {
  std::string source;
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> source;
  return source == "tsc";
}

CallClock::CallClock(bool uses_tsc) : uses_tsc_(uses_tsc) {
  const Clock::time_point end = Clock::now() + 2 * kRatePeriod;
  while (uses_tsc_ && reach_ == 0 && SetAnchor() < end) {
  }
}

Clock::time_point CallClock::SetAnchor() {
  const uint64_t before = OrderedTicks();
  const Reading now = {Clock::now(), OrderedTicks()};
  reach_ = 0;
  if (now.ticks - before > kMostTicksOfReading) return now.time;
  if (rate_start_.ticks == 0 || now.ticks <= rate_start_.ticks) rate_start_ = now;
  // Again and again, since NTP changes the rate of Clock.
  if (const Nanos period = now.time - rate_start_.time; period >= kRatePeriod) {
    const double rate =
        static_cast<double>(period.count()) / static_cast<double>(now.ticks - rate_start_.ticks);
    // After a suspension only one of the two may have run on, so a new rate must come twice.
    const double previous = std::exchange(last_rate_, rate);
    const bool is_steady = previous == 0 || std::abs(rate / previous - 1) < kMostChangeOfRate;
    nanos_a_tick_ = is_steady ? static_cast<uint64_t>(std::ldexp(rate, kFractionBits)) : 0;
    rate_start_ = now;
  }
  anchor_ = now;
  if (nanos_a_tick_ != 0) reach_ = (kAnchorReach.count() << kFractionBits) / nanos_a_tick_;
  return now.time;
}

}  // namespace commreplay::mpi
