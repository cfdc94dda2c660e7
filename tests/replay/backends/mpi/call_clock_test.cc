#include "replay/backends/mpi/call_clock.h"

#include <thread>

#include "tests/support/files.h"

namespace commreplay::mpi {
namespace {

using namespace std::chrono_literals;

// Clock is read before and after, so no pause of this thread can fail the test.
TEST(CallClockTest, AgreesWithClockOverShortAndLongCalls) {
  constexpr Nanos kTolerance = 300ns;
  for (const bool uses_tsc : {ClockRunsOnTsc(), false}) {
    CallClock clock(uses_tsc);
    for (int call = 0; call < 50'000; ++call) {
      const Clock::time_point before = Clock::now();
      const Clock::time_point start = clock.Start();
      const Clock::time_point started = Clock::now();
      if (call % 1000 == 0) std::this_thread::sleep_for(call * 10ns);
      const Clock::time_point ending = Clock::now();
      const Clock::time_point end = clock.End();
      const Clock::time_point after = Clock::now();
      ASSERT_TRUE(before - kTolerance <= start && start <= started + kTolerance) << call;
      ASSERT_TRUE(ending - kTolerance <= end && end <= after + kTolerance) << call;
      ASSERT_TRUE(start <= end) << call;
    }
  }
}

}  // namespace
}  // namespace commreplay::mpi
