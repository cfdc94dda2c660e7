#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_STEPS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_STEPS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "trace_schema/model/note.h"
#include "trace_schema/readers/pytorch/calls/layer.h"
#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::pytorch {

struct Step {
  int64_t number = 0;
  Place place;
  // As in Layer.
  int64_t last_id = 0;
};

// An operator or annotation that may show where steps are.
struct StepEvidence {
  StepSign sign = StepSign::kUpdate;
  std::optional<TimeSpan> time;
  // Of an execution trace: its id, and the largest one when it ended.
  int64_t id = 0;
  int64_t last_id = 0;
  // Of a profile.
  uint32_t name_hash = 0;
  int32_t thread = 0;
};

struct Observations;

// Leaves `seen.steps` in order of entry. They are the profiler's, without the remnant that it
// leaves when it stops; or else a server's iterations, or the stretches that end in an update.
// `seen.host_events` is sorted.
void SettleSteps(Observations& seen, Notes& notes);

// The steps up to the one in which a job captured its graphs are not those that it goes on with.
// Leaves them out, unless they are all.
void DropStepsBeforeGraphs(Nanos captured_at, std::vector<Step>& steps, Notes& notes);

// The number of the step that holds `place`. `steps` is in order of entry.
std::optional<int64_t> StepAt(const std::vector<Step>& steps, const Place& place);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_STEPS_H_
