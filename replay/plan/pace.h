#ifndef COMMREPLAY_REPLAY_PLAN_PACE_H_
#define COMMREPLAY_REPLAY_PLAN_PACE_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

enum class Pace : uint8_t {
  kRecorded,    // The graph with its gaps.
  kAsap,        // The graph without gaps.
  kIsolated,    // One call at a time, after a barrier.
  kTimestamps,  // The graph without gaps, each call no earlier than its recorded start.
};

std::string_view Name(Pace pace);

// The pace called `name`. With no name, the recorded pace where the workload has times, else asap.
absl::StatusOr<Pace> ChoosePace(std::string_view name, const Workload& workload);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_PLAN_PACE_H_
