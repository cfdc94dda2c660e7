#include "tools/commreplay/trace_flags.h"

#include <sched.h>

#include <algorithm>
#include <utility>

#include "tools/commreplay/output.h"
#include "tools/commreplay/values.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

int ReadingThreads() {
  // More would only wait for the disk, and crowd a shared login node.
  constexpr int kMostThreads = 16;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return 1;
  return std::clamp(CPU_COUNT(&cores), 1, kMostThreads);
}

}  // namespace

void TraceFlags::Declare(Flags& flags) {
  flags.Operands("TRACE", paths, "Files, folders and archives of one job");
  flags.Switch("--salvage", salvage, "Use what is whole of files that are cut short");
}

ReadOptions TraceFlags::read_options() const {
  return {.threads = ReadingThreads(), .salvage = salvage, .on_progress = ReadingProgress()};
}

void JobFlags::Declare(Flags& flags) {
  flags.Value("--pace", "PACE", ChoiceValue(pace, {"recorded", "asap", "isolated", "timestamps"}),
              "recorded (default with times), asap (default without), isolated or timestamps");
  flags.Value("--memory-limit", "SIZE", BytesValue(memory_limit),
              "Refuse a job whose buffers need more than this on a rank, such as 80GiB");
}

absl::StatusOr<PreparedJob> JobFlags::Prepare(Workload workload, const TrimOptions& trim) const {
  CR_RETURN_IF_ERROR(CheckHasCallsAndSizes(workload));
  CR_ASSIGN_OR_RETURN(workload, Reconcile(std::move(workload), trim));
  PreparedJob prepared;
  CR_ASSIGN_OR_RETURN(prepared.job, CheckJob(std::move(workload)));
  CR_ASSIGN_OR_RETURN(prepared.pace, ChoosePace(pace, prepared.job.workload));
  prepared.memory = FindNeediestRank(prepared.job, prepared.pace);
  if (memory_limit) {
    CR_RETURN_IF_ERROR(CheckMemoryLimit(prepared.job, prepared.memory, *memory_limit));
  }
  return prepared;
}

}  // namespace commreplay
