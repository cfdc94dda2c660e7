#ifndef COMMREPLAY_REPLAY_ENGINE_RUN_OPTIONS_H_
#define COMMREPLAY_REPLAY_ENGINE_RUN_OPTIONS_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "replay/backends/backend_traits.h"
#include "replay/backends/gpu_options.h"
#include "trace_schema/model/units.h"

namespace commreplay {

struct RunOptions {
  BackendChoice backend = BackendChoice::kAuto;
  GpuOptions gpu;
  // Whole iterations before the timed ones. Every distinct call is warmed up even with 0.
  int32_t warmup = 1;
  int32_t iterations = 5;
  bool verify = false;
  // How long a rank may go without progress.
  Nanos timeout = std::chrono::seconds(120);
  // Rank 0 reports progress on standard error when the run is long.
  bool show_progress = true;
};

// Refuses options that no job can run with.
absl::Status CheckRunOptions(const RunOptions& options);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_RUN_OPTIONS_H_
