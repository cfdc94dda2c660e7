#ifndef COMMREPLAY_REPLAY_COORDINATOR_RANK_TREE_H_
#define COMMREPLAY_REPLAY_COORDINATOR_RANK_TREE_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "replay/coordinator/mpi_api.h"
#include "trace_schema/model/units.h"

namespace commreplay::mpi {

// The status of an MPI function that the ranks called outside the replay itself.
absl::Status ExchangeStatus(int code);

// Whether `request` finished within `patience`. MPI's own wait would spin, and take a core from
// the rank that is being waited for.
absl::StatusOr<bool> WaitWithoutSpinning(MPI_Request& request, std::optional<Nanos> patience,
                                         MPI_Status* outcome = MPI_STATUS_IGNORE);

// Carries one message for each rank to or from rank 0, along a binomial tree and in rank order.
// Whatever the size of the job, a rank talks to at most log2(size) + 1 others and holds one piece
// of another's message, and no piece is sent before the last has been taken.
class RankTree {
 public:
  // Nothing else may send with `tag` on `comm`.
  RankTree(MPI_Comm comm, int tag);

  // As ControlPlane's.
  absl::Status Gather(std::string_view bytes, absl::FunctionRef<void(std::string_view)> visit);
  absl::StatusOr<std::string> Scatter(absl::FunctionRef<std::string(GlobalRank)> message_for);
  // Here every rank does hold all messages.
  absl::StatusOr<std::vector<std::string>> AllGather(std::string_view bytes);

 private:
  int Parent() const { return rank_ & (rank_ - 1); }
  // The ranks under this one are those between it and this.
  int End() const;
  int ChildTowards(int descendant) const;
  std::vector<int> Children() const;

  absl::Status Send(std::string_view bytes, int to) const;
  absl::StatusOr<std::string> Receive(int from);
  absl::Status Relay(int from, int to);

  absl::Status SendPiece(std::string_view piece, int to) const;
  absl::Status ForEachPiece(int from, absl::FunctionRef<absl::Status(std::string_view)> take);

  MPI_Comm comm_;
  int tag_;
  int rank_ = 0;
  int size_ = 1;
  std::vector<char> piece_;
};

}  // namespace commreplay::mpi

#endif  // COMMREPLAY_REPLAY_COORDINATOR_RANK_TREE_H_
