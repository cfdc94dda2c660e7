// Takes an execution trace, a profile or a workload file through linking and every check. That
// includes the capture package's header and marks. The folded job must fare as the whole one does.

#include <cstdint>
#include <cstdlib>
#include <string>

#include "tests/fuzz/input_file.h"
#include "trace_schema/link/checked_job.h"
#include "trace_schema/link/load.h"
#include "trace_schema/model/folding.h"
#include "trace_schema/transform/infer.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string path = commreplay::FileOfInput(data, size);
  absl::StatusOr<commreplay::Workload> workload =
      commreplay::LoadWorkload({&path, 1}, {.salvage = true});
  // Larger jobs only take longer.
  constexpr int kMostRanks = 64;
  if (!workload.ok() || workload->world_size > kMostRanks) return 0;
  workload = commreplay::Reconcile(*std::move(workload), {});
  if (workload.ok()) workload = commreplay::InferAbsentRanks(*std::move(workload));
  if (!workload.ok()) return 0;
  const auto whole = commreplay::CheckJob(*workload);
  const auto folded = commreplay::CheckJob(commreplay::Fold(*workload));
  if (folded.ok() != whole.ok()) std::abort();
  if (whole.ok() && commreplay::MatchesOfJob(folded->workload, folded->matching) !=
                        std::ssize(whole->matching.matches)) {
    std::abort();
  }
  return 0;
}
