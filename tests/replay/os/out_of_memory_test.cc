#include "replay/os/out_of_memory.h"

#include <new>
#include <stdexcept>
#include <thread>

#include "tests/support/files.h"

namespace commreplay {
namespace {

template <typename Exception>
void ThrowOnAThread(Exception exception) {
  PrepareForOutOfMemory();
  std::thread([&] { throw exception; }).join();
}

TEST(OutOfMemoryDeathTest, EndsAsAFailedRunWhereNothingCanCatchIt) {
  EXPECT_EXIT(ThrowOnAThread(std::bad_alloc()), ::testing::ExitedWithCode(3), "out of memory");
}

TEST(OutOfMemoryDeathTest, AnyOtherExceptionStillAborts) {
  EXPECT_EXIT(ThrowOnAThread(std::logic_error("a bug")), ::testing::KilledBySignal(SIGABRT),
              "a bug");
}

}  // namespace
}  // namespace commreplay
