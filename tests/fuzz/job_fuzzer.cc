// Takes an execution trace, a profile or a workload file through linking and every check.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "trace_schema/link/checked_job.h"
#include "trace_schema/link/load.h"
#include "trace_schema/transform/infer.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const int file = memfd_create("trace", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != size) std::abort();
  const std::string path = "/proc/self/fd/" + std::to_string(file);
  absl::StatusOr<commreplay::Workload> workload =
      commreplay::LoadWorkload({&path, 1}, {.salvage = true});
  // Larger jobs only take longer.
  constexpr int kMostRanks = 64;
  if (!workload.ok() || workload->world_size > kMostRanks) return 0;
  workload = commreplay::Reconcile(*std::move(workload), {});
  if (workload.ok()) workload = commreplay::InferAbsentRanks(*std::move(workload));
  if (workload.ok()) commreplay::CheckJob(*std::move(workload)).IgnoreError();
  return 0;
}
