#include "tests/mocks/cuda/kernels.h"

#include <algorithm>
#include <thread>

#include "tests/mocks/rules.h"

namespace commreplay::mocks {
namespace {

using std::chrono::nanoseconds;

// What one multiprocessor needs for one tile of a load.
constexpr nanoseconds kTileTime(1500);

// What a stream spends on a delay besides its length.
constexpr std::chrono::microseconds kDelayExcess(5);

int64_t Parameter(void** parameters, int index) {
  return *static_cast<int64_t*>(parameters[index]);
}

Work KernelWork(const std::string& what, std::vector<Access> accesses, std::function<void()> run) {
  return {.what = what, .accesses = std::move(accesses), .run = std::move(run), .is_kernel = true};
}

// Loads share their scratch memory on purpose, so only its bounds are checked.
Work LoadWork(const std::string& what, int64_t blocks, size_t threads, void** parameters) {
  const auto scratch = static_cast<uintptr_t>(Parameter(parameters, 0));
  const size_t scratch_tiles = Parameter(parameters, 1) + 1;
  Device::Get().Resolve({scratch, scratch_tiles * threads * 2 * sizeof(float)}, what);
  const int64_t tiles = Parameter(parameters, 3);
  return KernelWork(what, {}, [=] {
    Device& device = Device::Get();
    const nanoseconds time =
        kTileTime * tiles / std::min<int64_t>(blocks, device.FreeMultiprocessors());
    device.AddModelledTime(what, time);
    std::this_thread::sleep_for(time);
  });
}

}  // namespace

Work KernelWork(const std::string& name, unsigned blocks, unsigned threads, void** parameters) {
  const std::string what = "kernel " + name;
  if (name == "load") return LoadWork(what, blocks, threads, parameters);
  const auto address = static_cast<uintptr_t>(Parameter(parameters, 0));
  const bool writes = name != "delay";
  const Access access{address, address == 0 && !writes ? 0 : sizeof(Clock::time_point), writes};
  auto* mark = reinterpret_cast<Clock::time_point*>(Device::Get().Resolve(access, what));
  if (name == "mark_time") return KernelWork(what, {access}, [mark] { *mark = Clock::now(); });
  const nanoseconds nanos(Parameter(parameters, 1));
  if (name == "move_mark") return KernelWork(what, {access}, [=] { *mark += nanos; });
  if (name != "delay") Violation("the mock does not know {}", what);
  return KernelWork(what, {access}, [=] {
    if (mark == nullptr) Device::Get().AddModelledTime(what, nanos + kDelayExcess);
    std::this_thread::sleep_until((mark != nullptr ? *mark : Clock::now() + kDelayExcess) + nanos);
  });
}

}  // namespace commreplay::mocks
