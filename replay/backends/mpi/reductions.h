#ifndef COMMREPLAY_REPLAY_BACKENDS_MPI_REDUCTIONS_H_
#define COMMREPLAY_REPLAY_BACKENDS_MPI_REDUCTIONS_H_

#include <cstddef>
#include <cstdint>

#include "trace_schema/model/data_type.h"
#include "trace_schema/model/kind.h"

// The arithmetic that MPI lacks.

namespace commreplay::mpi {

// Sets each element of `accumulated` to itself combined with that of `input`.
using Combiner = void (*)(const std::byte* input, std::byte* accumulated, int64_t count);

// For the 8- and 16-bit floating-point types; null for the others. An average is combined as a sum.
// Any table that the function needs is built here, not at its first use.
Combiner CombinerFor(DataType type, ReduceOp op);

// Turns sums into averages. Integers round towards zero.
void Divide(DataType type, std::byte* data, int64_t count, int divisor);

}  // namespace commreplay::mpi

#endif  // COMMREPLAY_REPLAY_BACKENDS_MPI_REDUCTIONS_H_
