#ifndef COMMREPLAY_REPLAY_BACKENDS_MPI_MPI_CALL_H_
#define COMMREPLAY_REPLAY_BACKENDS_MPI_MPI_CALL_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "replay/coordinator/mpi_api.h"
#include "trace_schema/model/data_type.h"
#include "trace_schema/model/kind.h"

namespace commreplay::mpi {

// Counts and offsets by member, for the forms of a collective that take them.
struct UnevenShares {
  std::vector<int> send_counts;
  std::vector<int> send_offsets;
  std::vector<int> receive_counts;
  std::vector<int> receive_offsets;
};

// The arguments of one MPI function.
struct Transfer {
  Kind kind = Kind::kBarrier;
  int count = 0;
  int root_or_peer = 0;
  int tag = 0;
  // May be MPI_IN_PLACE. A broadcast uses only `receive`.
  void* send = nullptr;
  void* receive = nullptr;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  std::unique_ptr<UnevenShares> uneven;
};

// Local work that makes up for a form that MPI lacks: a copy, then a division, each if needed.
struct LocalStep {
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  Elements count;
  DataType type = DataType::kUint8;
  int divisor = 1;
};

// A planned call with every argument worked out. Its functions return MPI's codes.
struct MpiCall {
  std::vector<LocalStep> before;
  absl::InlinedVector<Transfer, 1> transfers;
  std::vector<LocalStep> after;

  // `requests` has room for one for each transfer.

  // Carries out the whole call, with the blocking form of each collective.
  int Run(MPI_Request* requests) const;
  int Start(MPI_Request* requests) const;
  // After Start, until it sets `finished`.
  int Test(MPI_Request* requests, bool& finished) const;
};

}  // namespace commreplay::mpi

#endif  // COMMREPLAY_REPLAY_BACKENDS_MPI_MPI_CALL_H_
