#include "replay/backends/gpu/gpu.h"

#include <thread>

#include "trace_schema/model/status.h"

namespace commreplay {

absl::Status RecordAndAwait(Gpu& gpu, GpuEvent event, GpuStream stream,
                            absl::FunctionRef<absl::Status()> check) {
  // Spinning at first tells the time of a prompt event closely.
  constexpr std::chrono::microseconds kSpin(100);
  CR_RETURN_IF_ERROR(gpu.Record(event, stream));
  const auto spin_until = std::chrono::steady_clock::now() + kSpin;
  while (true) {
    CR_ASSIGN_OR_RETURN(const bool happened, gpu.HasHappened(event));
    if (happened) return absl::OkStatus();
    if (std::chrono::steady_clock::now() < spin_until) continue;
    CR_RETURN_IF_ERROR(check());
    std::this_thread::sleep_for(kSpin);
  }
}

}  // namespace commreplay
