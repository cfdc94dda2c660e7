#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SYNTH_TRAINING_PROGRAM_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SYNTH_TRAINING_PROGRAM_H_

#include <cstdint>

#include "trace_schema/model/shares.h"
#include "trace_schema/transform/synth/synth.h"

namespace commreplay {

// The slots of every generated rank's groups.
enum TrainingSlot : int32_t {
  kWorldSlot,
  kTensorSlot,
  kDataSlot,
  kPipelineSlot,
  kExpertSlot,
  // The replicas of one expert.
  kExpertDataSlot,
  kTrainingSlotCount,
};

// The tokens that each rank sends to each expert. Experts that get equally many do the same.
Shares TokensByExpert(const TrainingJob& job);

// What the ranks of one pipeline stage that hold one expert do. `job` is valid.
Program TrainingProgram(const TrainingJob& job, int32_t stage, int32_t expert);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SYNTH_TRAINING_PROGRAM_H_
