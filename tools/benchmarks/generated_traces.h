#ifndef COMMREPLAY_TOOLS_BENCHMARKS_GENERATED_TRACES_H_
#define COMMREPLAY_TOOLS_BENCHMARKS_GENERATED_TRACES_H_

#include <cstdint>
#include <ostream>

// Traces of one rank of a made-up job, laid out as PyTorch lays them out. Each step runs the same
// thousand operators, with arguments of some hundred forms, and an all-reduce after every hundred.

namespace commreplay {

struct GeneratedRank {
  int rank = 0;
  int world_size = 2;
  // Whole steps are written until the trace has passed this size.
  int64_t bytes = 0;
  // In a profile, the GPU is so far behind that each launch waits for room in the driver's queue.
  bool gpu_bound = false;
};

// Each returns the number of all-reduces.
int64_t WriteExecutionTrace(std::ostream& out, const GeneratedRank& rank);
int64_t WriteKinetoTrace(std::ostream& out, const GeneratedRank& rank);

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_BENCHMARKS_GENERATED_TRACES_H_
