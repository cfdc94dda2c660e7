#include "replay/backends/gpu/gap_delay.h"

#include <algorithm>

#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// Longer than a launch takes the host, which therefore keeps ahead.
constexpr std::chrono::microseconds kTrialLength(20);
constexpr int kTrialsInRow = 64;
constexpr int kTries = 3;

}  // namespace

absl::Status GapDelay::Calibrate(GpuClock& clock, bool in_graph) {
  const auto queue_row = [&](GpuStream stream) {
    for (int trial = 0; trial < kTrialsInRow; ++trial) {
      CR_RETURN_IF_ERROR(gpu_->Delay(kTrialLength, stream));
    }
    return absl::OkStatus();
  };
  CR_ASSIGN_OR_RETURN(const Nanos row, in_graph ? clock.MeasureInGraph(kTries, queue_row)
                                                : clock.Measure(kTries, queue_row));
  excess_ = row / kTrialsInRow - kTrialLength;
  return absl::OkStatus();
}

absl::Status GapDelay::Queue(Nanos duration, GpuStream stream) const {
  const Nanos allowance = std::clamp<Nanos>(excess_, Nanos(0), kLargestAllowance);
  // No kernel at all is nearer to so short a gap than the shortest kernel is.
  if (duration <= allowance / 2) return absl::OkStatus();
  return gpu_->Delay(std::max(duration - allowance, Nanos(0)), stream);
}

}  // namespace commreplay
