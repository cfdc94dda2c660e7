#include "replay/backends/mpi/mpi_call.h"

#include <cstring>

#include "replay/backends/mpi/reductions.h"

namespace commreplay::mpi {
namespace {

void Perform(const std::vector<LocalStep>& steps) {
  for (const LocalStep& step : steps) {
    if (step.from != step.to) {
      std::memmove(step.to, step.from, SizeOf(step.count, step.type).value());
    }
    if (step.divisor != 1) Divide(step.type, step.to, step.count.value(), step.divisor);
  }
}

// Uses the blocking form if `request` is null.
int Issue(const Transfer& t, MPI_Request* request) {
  const auto call = [&](auto blocking, auto immediate, auto... arguments) {
    return request == nullptr ? blocking(arguments..., t.comm)
                              : immediate(arguments..., t.comm, request);
  };
  const UnevenShares* uneven = t.uneven.get();
  switch (t.kind) {
    case Kind::kAllReduce:
      return call(MPI_Allreduce, MPI_Iallreduce, t.send, t.receive, t.count, t.type, t.op);
    case Kind::kAllGather:
      if (uneven) {
        return call(MPI_Allgatherv, MPI_Iallgatherv, t.send, t.count, t.type, t.receive,
                    uneven->receive_counts.data(), uneven->receive_offsets.data(), t.type);
      }
      return call(MPI_Allgather, MPI_Iallgather, t.send, t.count, t.type, t.receive, t.count,
                  t.type);
    case Kind::kReduceScatter:
      if (uneven) {
        return call(MPI_Reduce_scatter, MPI_Ireduce_scatter, t.send, t.receive,
                    uneven->send_counts.data(), t.type, t.op);
      }
      return call(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, t.send, t.receive, t.count,
                  t.type, t.op);
    case Kind::kAllToAll:
      if (uneven) {
        return call(MPI_Alltoallv, MPI_Ialltoallv, t.send, uneven->send_counts.data(),
                    uneven->send_offsets.data(), t.type, t.receive, uneven->receive_counts.data(),
                    uneven->receive_offsets.data(), t.type);
      }
      return call(MPI_Alltoall, MPI_Ialltoall, t.send, t.count, t.type, t.receive, t.count, t.type);
    case Kind::kBroadcast:
      return call(MPI_Bcast, MPI_Ibcast, t.receive, t.count, t.type, t.root_or_peer);
    case Kind::kReduce:
      return call(MPI_Reduce, MPI_Ireduce, t.send, t.receive, t.count, t.type, t.op,
                  t.root_or_peer);
    case Kind::kGather:
      return call(MPI_Gather, MPI_Igather, t.send, t.count, t.type, t.receive, t.count, t.type,
                  t.root_or_peer);
    case Kind::kScatter:
      return call(MPI_Scatter, MPI_Iscatter, t.send, t.count, t.type, t.receive, t.count, t.type,
                  t.root_or_peer);
    case Kind::kSend:
      return call(MPI_Send, MPI_Isend, t.send, t.count, t.type, t.root_or_peer, t.tag);
    case Kind::kRecv:
      return call([](auto... arguments) { return MPI_Recv(arguments..., MPI_STATUS_IGNORE); },
                  MPI_Irecv, t.receive, t.count, t.type, t.root_or_peer, t.tag);
    case Kind::kBarrier:
      break;
  }
  return call(MPI_Barrier, MPI_Ibarrier);
}

// One at a time, because MPI_Waitall and MPI_Testall would hide which error it was.
int WaitForEach(MPI_Request* requests, int count) {
  for (int i = 0; i < count; ++i) {
    if (const int code = MPI_Wait(&requests[i], MPI_STATUS_IGNORE)) return code;
  }
  return MPI_SUCCESS;
}

}  // namespace

int MpiCall::Run(MPI_Request* requests) const {
  if (transfers.size() == 1 && before.empty() && after.empty()) return Issue(transfers[0], nullptr);
  Perform(before);
  int posted = 0;
  for (const Transfer& transfer : transfers) {
    // Sends and receives of one call may depend on each other, so all are posted before any wait.
    const bool post = transfers.size() > 1 && IsPointToPoint(transfer.kind);
    if (const int code = Issue(transfer, post ? &requests[posted++] : nullptr)) return code;
  }
  if (const int code = WaitForEach(requests, posted)) return code;
  Perform(after);
  return MPI_SUCCESS;
}

int MpiCall::Start(MPI_Request* requests) const {
  Perform(before);
  for (const Transfer& transfer : transfers) {
    if (const int code = Issue(transfer, requests++)) return code;
  }
  return MPI_SUCCESS;
}

int MpiCall::Test(MPI_Request* requests, bool& finished) const {
  finished = false;
  for (size_t i = 0; i < transfers.size(); ++i) {
    if (requests[i] == MPI_REQUEST_NULL) continue;
    int done = 0;
    const int code = MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE);
    if (code != MPI_SUCCESS || !done) return code;
  }
  Perform(after);
  finished = true;
  return MPI_SUCCESS;
}

}  // namespace commreplay::mpi
