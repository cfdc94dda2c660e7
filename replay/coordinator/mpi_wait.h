#ifndef COMMREPLAY_REPLAY_COORDINATOR_MPI_WAIT_H_
#define COMMREPLAY_REPLAY_COORDINATOR_MPI_WAIT_H_

#include <mpi.h>

#include <optional>

#include "absl/status/statusor.h"
#include "trace_schema/model/units.h"

namespace commreplay::mpi {

// The status of an MPI function that the ranks called outside the replay itself.
absl::Status ExchangeStatus(int code);

// Whether `request` finished within `patience`. MPI's own wait would spin, and take a core from
// the rank that is being waited for.
absl::StatusOr<bool> WaitGently(MPI_Request& request, std::optional<Nanos> patience,
                                MPI_Status* outcome = MPI_STATUS_IGNORE);

}  // namespace commreplay::mpi

#endif  // COMMREPLAY_REPLAY_COORDINATOR_MPI_WAIT_H_
