#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SELECT_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SELECT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

// Each keeps some of a workload's calls as they are. It is an error if none is left.

namespace commreplay {

// Whole numbers from `first` to `last`.
struct NumberRange {
  int64_t first = 0;
  int64_t last = 0;
};

// By the profiler's numbers. A call that some member makes in another step is left out.
absl::StatusOr<Workload> SelectSteps(Workload workload, NumberRange steps);

// Sends and receives go together. The calls left out take no time.
absl::StatusOr<Workload> SelectKinds(Workload workload, const std::vector<Kind>& kinds);

absl::Status CheckHasGroup(const Workload& workload, const std::string& name);

// By name or description. The calls left out take no time.
absl::StatusOr<Workload> SelectGroups(Workload workload, const std::vector<std::string>& names);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SELECT_H_
