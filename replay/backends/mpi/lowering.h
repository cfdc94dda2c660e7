#ifndef COMMREPLAY_REPLAY_BACKENDS_MPI_LOWERING_H_
#define COMMREPLAY_REPLAY_BACKENDS_MPI_LOWERING_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "replay/backends/mpi/mpi_call.h"
#include "replay/plan/rank_plan.h"

// Turns planned operations into the MPI functions that carry them out.

namespace commreplay::mpi {

// What decides the MPI function for a collective. No member knows it alone: one row of an uneven
// all-to-all may be even, or small. So the members join their own forms with a bitwise or.
using Form = uint8_t;
inline constexpr Form kUnevenForm = 1;
// A count or an offset exceeds what one MPI function takes.
inline constexpr Form kLargeForm = 2;
inline constexpr Form kInPlaceForm = 4;
inline constexpr Form kOutOfPlaceForm = 8;

struct LoweringGroup {
  const PlannedCommunicator* planned = nullptr;
  MPI_Comm comm = MPI_COMM_NULL;
  // The same members, for large collectives that become sends and receives. Null if there are none.
  MPI_Comm pieces_comm = MPI_COMM_NULL;
  Elements count_limit;
};

Form OwnForm(const PlannedOp& planned, const LoweringGroup& group);

// Gloo carries out a reduce_scatter as an all_reduce, which moves twice the bytes.
bool RunsAsAllReduce(Kind kind, const PlannedCommunicator& communicator);

// Whether the operation becomes several MPI functions.
bool RunsInPieces(Kind kind, Form form);

// Adds the operation to `call`. `form` is the group's, or this rank's for a send or a receive.
void Lower(const PlannedOp& planned, Form form, const LoweringGroup& group, std::byte* arena,
           MpiCall& call);

}  // namespace commreplay::mpi

#endif  // COMMREPLAY_REPLAY_BACKENDS_MPI_LOWERING_H_
