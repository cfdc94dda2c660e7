#ifndef COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_TRACE_FLAGS_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_TRACE_FLAGS_H_

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "replay/plan/planner.h"
#include "replay/result/nccl_tests/run.h"
#include "replay/simulate/basis.h"
#include "tools/commreplay/command.h"
#include "trace_schema/link/load.h"
#include "trace_schema/model/folding.h"
#include "trace_schema/transform/reduce_ops.h"
#include "trace_schema/transform/transforms.h"

namespace commreplay {

struct NcclTestsOutput {
  std::vector<NcclTestsRun> runs;
  Notes notes;
};

using JobOrNcclTests = std::variant<Workload, NcclTestsOutput>;

// The arguments that say which traces to read, and what to change in them.
struct TraceFlags {
  std::vector<std::string> paths;
  bool salvage = false;
  std::optional<int32_t> cycle;
  std::optional<Nanos> step_time;
  std::vector<GivenReduceOp> reduce_ops;
  Transforms transforms;
  // False for a command that gives no step of the job.
  bool needs_basis = true;

  void Declare(Flags& flags);
  // Only the flags that bear on reading.
  void DeclareReading(Flags& flags);
  ReadOptions read_options() const;
  // The paths and flags with which another command reads the same job, for a shell.
  std::string ReadingArguments() const;
  TrimOptions trim_options() const { return {.cut_short = salvage}; }
  // The workload as it was recorded, with what the user knows of it, unless a transform is asked
  // for.
  absl::StatusOr<Workload> LoadChanged() const;
  // The same, or else the runs of nccl-tests in files that hold no calls.
  absl::StatusOr<JobOrNcclTests> LoadJobOrNcclTests() const;
  // It has no runs if any file holds calls.
  absl::StatusOr<NcclTestsOutput> LoadNcclTests() const;
  // Gives a linked workload its own step and reduce ops, reconciles it and transforms it.
  absl::StatusOr<Workload> Change(Workload workload) const;
  // The same, and then infers its absent ranks, and checks it. With `fold`, a large job is folded,
  // and so cannot be replayed.
  absl::StatusOr<CheckedJob> Check(Workload workload,
                                   const std::optional<FoldOptions>& fold = std::nullopt) const;
};

// A job that has passed every check, with the pace and the memory that it runs with.
struct PreparedJob {
  CheckedJob job;
  Pace pace = Pace::kAsap;
  MemoryNeed memory;
};

// The arguments that turn a workload into what is replayed.
struct JobFlags {
  std::string pace;
  std::optional<Bytes> memory_limit;

  void Declare(Flags& flags);
  // `end` is what runs if the job's own step is not known. Without one, nothing is to run.
  absl::StatusOr<PreparedJob> Prepare(Workload workload, const TraceFlags& traces,
                                      std::optional<End> end) const;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_TRACE_FLAGS_H_
