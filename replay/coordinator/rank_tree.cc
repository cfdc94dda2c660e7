#include "replay/coordinator/rank_tree.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <thread>

#include "replay/coordinator/mpi_library.h"
#include "trace_schema/model/status.h"

namespace commreplay::mpi {
namespace {

// A message goes in pieces of this size, and ends with a shorter one, which may be empty.
constexpr int kTreePieceBytes = 256 << 10;

// Messages are joined with the size of each before it.
std::string Framed(std::string_view bytes) {
  const uint64_t size = bytes.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof size).append(bytes);
}

std::vector<std::string> Unframed(std::string_view joined) {
  std::vector<std::string> messages;
  for (uint64_t size = 0; !joined.empty(); joined.remove_prefix(sizeof size + size)) {
    joined.copy(reinterpret_cast<char*>(&size), sizeof size);
    messages.emplace_back(joined.substr(sizeof size, size));
  }
  return messages;
}

}  // namespace

absl::Status ExchangeStatus(int code) { return MpiStatus(code, "an exchange between the ranks"); }

absl::StatusOr<bool> WaitWithoutSpinning(MPI_Request& request, std::optional<Nanos> patience,
                                         MPI_Status* outcome) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    int done = 0;
    CR_RETURN_IF_ERROR(ExchangeStatus(MPI_Test(&request, &done, outcome)));
    if (done) return true;
    const Nanos waited = std::chrono::steady_clock::now() - start;
    if (patience && waited > *patience) return false;
    if (waited < 200us) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<Nanos>(waited / 16, 1ms));
    }
  }
}

RankTree::RankTree(MPI_Comm comm, int tag) : comm_(comm), tag_(tag), piece_(kTreePieceBytes) {
  MPI_Comm_rank(comm, &rank_);
  MPI_Comm_size(comm, &size_);
}

absl::Status RankTree::Gather(std::string_view bytes,
                              absl::FunctionRef<void(std::string_view)> visit) {
  if (rank_ == 0) {
    visit(bytes);
    for (int from = 1; from < size_; ++from) {
      CR_ASSIGN_OR_RETURN(const std::string message, Receive(ChildTowards(from)));
      visit(message);
    }
    return absl::OkStatus();
  }
  CR_RETURN_IF_ERROR(Send(bytes, Parent()));
  for (int from = rank_ + 1; from < End(); ++from) {
    CR_RETURN_IF_ERROR(Relay(ChildTowards(from), Parent()));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> RankTree::Scatter(
    absl::FunctionRef<std::string(GlobalRank)> message_for) {
  if (rank_ == 0) {
    for (int to = 1; to < size_; ++to) {
      CR_RETURN_IF_ERROR(Send(message_for(GlobalRank(to)), ChildTowards(to)));
    }
    return message_for(GlobalRank(0));
  }
  CR_ASSIGN_OR_RETURN(std::string own, Receive(Parent()));
  for (int to = rank_ + 1; to < End(); ++to) CR_RETURN_IF_ERROR(Relay(Parent(), ChildTowards(to)));
  return own;
}

// MPI's own connects rank 0 to every rank, and counts in ints.
absl::StatusOr<std::vector<std::string>> RankTree::AllGather(std::string_view bytes) {
  std::vector<int> children = Children();
  std::string joined = Framed(bytes);
  for (const int child : children) {
    CR_ASSIGN_OR_RETURN(const std::string subtree, Receive(child));
    joined += subtree;
  }
  if (rank_ != 0) {
    CR_RETURN_IF_ERROR(Send(joined, Parent()));
    CR_ASSIGN_OR_RETURN(joined, Receive(Parent()));
  }
  // The last child has the most ranks to pass it on to.
  std::ranges::reverse(children);
  for (const int child : children) CR_RETURN_IF_ERROR(Send(joined, child));
  return Unframed(joined);
}

int RankTree::End() const { return rank_ == 0 ? size_ : std::min(2 * rank_ - Parent(), size_); }

int RankTree::ChildTowards(int descendant) const {
  return rank_ + static_cast<int>(std::bit_floor(static_cast<unsigned>(descendant - rank_)));
}

std::vector<int> RankTree::Children() const {
  std::vector<int> children;
  for (int step = 1; rank_ + step < End(); step *= 2) children.push_back(rank_ + step);
  return children;
}

absl::Status RankTree::Send(std::string_view bytes, int to) const {
  for (size_t at = 0; at <= bytes.size(); at += kTreePieceBytes) {
    CR_RETURN_IF_ERROR(SendPiece(bytes.substr(at, kTreePieceBytes), to));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> RankTree::Receive(int from) {
  std::string message;
  CR_RETURN_IF_ERROR(ForEachPiece(from, [&](std::string_view piece) {
    message += piece;
    return absl::OkStatus();
  }));
  return message;
}

absl::Status RankTree::Relay(int from, int to) {
  return ForEachPiece(from, [&](std::string_view piece) { return SendPiece(piece, to); });
}

absl::Status RankTree::SendPiece(std::string_view piece, int to) const {
  MPI_Request request = MPI_REQUEST_NULL;
  // Synchronous, or small pieces would pile up at their receiver.
  CR_RETURN_IF_ERROR(ExchangeStatus(MPI_Issend(piece.data(), static_cast<int>(piece.size()),
                                               MPI_BYTE, to, tag_, comm_, &request)));
  return WaitWithoutSpinning(request, std::nullopt).status();
}

absl::Status RankTree::ForEachPiece(int from,
                                    absl::FunctionRef<absl::Status(std::string_view)> take) {
  for (int count = kTreePieceBytes; count == kTreePieceBytes;) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status outcome{};
    CR_RETURN_IF_ERROR(ExchangeStatus(
        MPI_Irecv(piece_.data(), kTreePieceBytes, MPI_BYTE, from, tag_, comm_, &request)));
    CR_RETURN_IF_ERROR(WaitWithoutSpinning(request, std::nullopt, &outcome).status());
    CR_RETURN_IF_ERROR(ExchangeStatus(MPI_Get_count(&outcome, MPI_BYTE, &count)));
    CR_RETURN_IF_ERROR(take(std::string_view(piece_.data(), count)));
  }
  return absl::OkStatus();
}

}  // namespace commreplay::mpi
