#ifndef COMMREPLAY_TOOLS_BENCHMARKS_GENERATED_TRACES_H_
#define COMMREPLAY_TOOLS_BENCHMARKS_GENERATED_TRACES_H_

#include <cstdint>
#include <ostream>

// Traces of rank 0 of a made-up two-rank job, laid out as PyTorch lays them out. It runs one
// all-reduce after every kOperatorsPerCall operators.

namespace commreplay {

inline constexpr int kOperatorsPerCall = 100;

// Each writes whole steps until it has passed `bytes`, and returns the number of all-reduces.
int64_t WriteExecutionTrace(std::ostream& out, int64_t bytes);
int64_t WriteKinetoTrace(std::ostream& out, int64_t bytes);

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_BENCHMARKS_GENERATED_TRACES_H_
