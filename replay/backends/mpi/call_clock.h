#ifndef COMMREPLAY_REPLAY_BACKENDS_MPI_CALL_CLOCK_H_
#define COMMREPLAY_REPLAY_BACKENDS_MPI_CALL_CLOCK_H_

#include <cstdint>

#include "trace_schema/model/units.h"

namespace commreplay::mpi {

// Whether the kernel's clock runs on the CPU's time-stamp counter. The kernel has then checked that
// the counter is steady, and the same on all cores.
bool ClockRunsOnTsc();

// Clock's time for the two ends of a call, at half the cost of Clock::now. It counts ticks from a
// reading of Clock that is at most 0.1 ms old, so it cannot drift. For one thread.
class CallClock {
 public:
  // Takes a millisecond to measure the rate. Without `uses_tsc`, each reading is Clock's own.
  explicit CallClock(bool uses_tsc = ClockRunsOnTsc());

  Clock::time_point Start() {
    if (!uses_tsc_) return Clock::now();
    const uint64_t passed = Ticks() - anchor_.ticks;
    return passed < reach_ / 2 ? After(passed) : SetAnchor();
  }

  // Waits for the instructions before it, such as the load of a call's last message.
  Clock::time_point End() const {
    if (!uses_tsc_) return Clock::now();
    const uint64_t passed = OrderedTicks() - anchor_.ticks;
    return passed < reach_ ? After(passed) : Clock::now();
  }

 private:
  struct Reading {
    Clock::time_point time;
    uint64_t ticks = 0;
  };

  static constexpr int kFractionBits = 32;

#ifdef __x86_64__
  static uint64_t Ticks() { return __builtin_ia32_rdtsc(); }
  static uint64_t OrderedTicks() {
    __builtin_ia32_lfence();
    return Ticks();
  }
#else
  static uint64_t Ticks() { return 0; }
  static uint64_t OrderedTicks() { return 0; }
#endif

  Clock::time_point After(uint64_t ticks) const {
    return anchor_.time + Nanos((ticks * nanos_a_tick_) >> kFractionBits);
  }
  Clock::time_point SetAnchor();

  const bool uses_tsc_;
  Reading anchor_;
  // For how many ticks the anchor holds. 0 until the rate is known.
  uint64_t reach_ = 0;
  // In fixed point.
  uint64_t nanos_a_tick_ = 0;
  // Where the next measurement of the rate starts.
  Reading rate_start_;
  double last_rate_ = 0;
};

}  // namespace commreplay::mpi

#endif  // COMMREPLAY_REPLAY_BACKENDS_MPI_CALL_CLOCK_H_
