#include "replay/engine/run_options.h"

#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"

namespace commreplay {

absl::Status CheckRunOptions(const RunOptions& options) {
  if (options.iterations < 1 || options.warmup < 0) {
    return InputError("--iterations must be at least 1, and --warmup at least 0");
  }
  if (options.timeout <= Nanos(0) || options.timeout > kMaxDuration) {
    return InputError("--timeout must be above 0 and at most 30 days");
  }
  return absl::OkStatus();
}

}  // namespace commreplay
