#ifndef COMMREPLAY_TOOLS_COMMREPLAY_TRACE_FLAGS_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_TRACE_FLAGS_H_

#include <optional>
#include <string>
#include <vector>

#include "replay/plan/planner.h"
#include "tools/commreplay/command.h"
#include "trace_schema/link/load.h"

namespace commreplay {

// The arguments that say which traces to read, and how.
struct TraceFlags {
  std::vector<std::string> paths;
  bool salvage = false;

  void Declare(Flags& flags);
  ReadOptions read_options() const;
  TrimOptions trim_options() const { return {.cut_short = salvage}; }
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
  absl::StatusOr<PreparedJob> Prepare(Workload workload, const TrimOptions& trim) const;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_TRACE_FLAGS_H_
