#include "tools/commreplay/flags/trace_flags.h"

#include <sched.h>

#include <algorithm>
#include <utility>

#include "replay/os/logging.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/infer.h"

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
  flags.Value("--steps", "A[-B]", RangeValue(transforms.steps),
              "Keep these steps, by the profiler's numbers");
  flags.Value("--kinds", "LIST", KindsValue(transforms.kinds),
              "Keep calls of these kinds, such as all_reduce,send");
  flags.Value("--groups", "LIST", NamesValue(transforms.groups),
              "Keep calls on these groups, by name or description");
  flags.Value("--ranks", "LIST", RangesValue(transforms.ranks), "Keep these ranks, such as 0-7,16");
  flags.Value("--world-size", "N", CountValue(transforms.world_size, 1, kMaxRanks),
              "Shrink or grow the job to this many ranks");
  flags.Value("--scale-bytes", "F", FactorValue(transforms.scale_bytes), "Multiply all sizes");
  flags.Switch("--even-splits", transforms.even_splits, "Even out the splits of all-to-alls");
}

ReadOptions TraceFlags::read_options() const {
  return {.threads = ReadingThreads(), .salvage = salvage, .on_progress = ReadingProgress()};
}

absl::StatusOr<Workload> TraceFlags::LoadChanged() const {
  CR_ASSIGN_OR_RETURN(Workload workload, LoadWorkload(paths, read_options()));
  if (!transforms.any()) return workload;
  return Transform(std::move(workload), transforms, trim_options());
}

absl::StatusOr<CheckedJob> TraceFlags::Check(Workload workload) const {
  TellDetail(fmt::format("read a job of {}; checking it", Counted(workload.world_size, "rank")));
  CR_ASSIGN_OR_RETURN(workload, Transform(std::move(workload), transforms, trim_options()));
  CR_ASSIGN_OR_RETURN(workload, InferAbsentRanks(std::move(workload)));
  return CheckJob(std::move(workload));
}

void JobFlags::Declare(Flags& flags) {
  flags.Value("--pace", "PACE", ChoiceValue(pace, {"recorded", "asap", "isolated", "timestamps"}),
              "recorded (default with times), asap (default without), isolated or timestamps");
  flags.Value("--memory-limit", "SIZE", BytesValue(memory_limit),
              "Refuse a job whose buffers need more than this on a rank, such as 80GiB");
}

absl::StatusOr<PreparedJob> JobFlags::Prepare(Workload workload, const TraceFlags& traces) const {
  PreparedJob prepared;
  CR_ASSIGN_OR_RETURN(prepared.job, traces.Check(std::move(workload)));
  TellDetail(fmt::format("matched {}; planning",
                         Counted(std::ssize(prepared.job.matching.matches), "call")));
  CR_ASSIGN_OR_RETURN(prepared.pace, ChoosePace(pace, prepared.job.workload));
  prepared.memory = FindNeediestRank(prepared.job, prepared.pace);
  if (memory_limit) {
    CR_RETURN_IF_ERROR(CheckMemoryLimit(prepared.job, prepared.memory, *memory_limit));
  }
  return prepared;
}

}  // namespace commreplay
