#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SYNTH_SYNTH_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SYNTH_SYNTH_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// A transformer in training. docs/predict.md gives the calls and gaps that follow from it.
struct TrainingJob {
  int32_t layers = 8;
  int32_t hidden = 1024;
  // In one microbatch.
  int32_t tokens = 2048;
  int32_t microbatches = 1;
  int32_t steps = 1;
  // What one GPU sustains; it sets the gaps.
  double teraflops = 400;

  int32_t data_parallel = 1;
  bool fully_sharded = false;
  int32_t tensor_parallel = 1;
  int32_t pipeline_parallel = 1;
  // One expert on each of this many data-parallel neighbours. 1 for a dense model.
  int32_t expert_parallel = 1;
  // Expert k, from 1, is chosen in proportion to k to the power of minus this.
  double expert_skew = 0;
};

// The workload has gaps but no recorded times, and a note that it is generated.
absl::StatusOr<Workload> Synthesize(const TrainingJob& job);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SYNTH_SYNTH_H_
