#include <algorithm>
#include <array>
#include <map>

#include "replay/simulate/simulation.h"

namespace commreplay {
namespace {

using Work = PathSegment::Work;

// Follows causes back from the end. Each segment ends where the one after it starts.
class PathFinder {
 public:
  PathFinder(const CheckedJob& job, const Walk& walk) : job_(job), walk_(walk) {}

  std::vector<PathSegment> Find() && {
    for (int32_t rank = 0; rank < std::ssize(job_.workload.ranks); ++rank) {
      for (int32_t node = 0; node < std::ssize(ProgramOf(rank).nodes); ++node) {
        const Nanos end = walk_.SpanOfNode(rank, node).end;
        // An inferred rank ends together with its model, which is the one to name.
        if (end == time_ && node_ != kNoIndex && rank != rank_ &&
            job_.workload.ranks[rank].inferred) {
          continue;
        }
        if (end >= time_) std::tie(rank_, node_, time_) = std::tuple(rank, node, end);
      }
    }
    for (bool from_end = true; node_ != kNoIndex; from_end = StepToCause()) {
      if (from_end && CurrentNode().is_call()) CrossTransfer();
      const Node& node = CurrentNode();
      const Nanos start =
          walk_.SpanOfNode(rank_, node_).start - (node.is_call() ? node.duration : Nanos(0));
      const bool on_host = Lanes().fabrics[Lanes().lane_of_node[node_]] == Fabric::kHost;
      Add(on_host ? Work::kHost : Work::kDevice, start);
    }
    Add(Work::kLateStart, Nanos(0));
    std::ranges::reverse(path_);
    return std::move(path_);
  }

 private:
  const Program& ProgramOf(int32_t rank) const { return *job_.workload.ranks[rank].program; }
  const Node& CurrentNode() const { return ProgramOf(rank_).nodes[node_]; }

  const RankLanes& Lanes() const { return walk_.LanesOf(rank_); }

  // For each node, the one before it on its own lane and on the host's.
  const std::vector<std::array<int32_t, 2>>& Predecessors() {
    const auto [known, is_new] = predecessors_.try_emplace(&Lanes());
    if (!is_new) return known->second;
    std::vector<int32_t> last(Lanes().fabrics.size(), kNoIndex);
    for (const int32_t lane : Lanes().lane_of_node) {
      known->second.push_back({last[lane], last[kProgramHostLane]});
      last[lane] = static_cast<int32_t>(known->second.size()) - 1;
    }
    return known->second;
  }

  void Add(Work work, Nanos start, int32_t call = kNoIndex) {
    if (start >= time_) return;
    const GlobalRank rank = job_.workload.ranks[rank_].rank;
    if (call == kNoIndex && !path_.empty() && path_.back().work == work &&
        path_.back().rank == rank) {
      path_.back().span.start = start;
    } else {
      path_.push_back({work, rank, {start, time_}, call});
    }
    time_ = start;
  }

  // Moves to the last partner that the call waited for.
  void CrossTransfer() {
    const CallRef own{rank_, CurrentNode().call};
    const auto arrival = [&](CallRef call) {
      return walk_.SpanOfNode(call.rank, walk_.NodeOf(call)).start;
    };
    CallRef last = own;
    const auto consider = [&](CallRef partner) {
      if (arrival(partner) > arrival(last) && arrival(partner) <= time_) last = partner;
    };
    if (CallAt(job_.workload, own).is_point_to_point()) {
      for (const MessageEnd& end : job_.matching.MessageEndsOf(own)) consider(end.partner);
    } else {
      std::ranges::for_each(job_.matching.ParticipantsOf(job_.matching.MatchOf(own)), consider);
    }
    Add(Work::kTransfer, arrival(last), own.call);
    rank_ = last.rank;
    node_ = walk_.NodeOf(last);
  }

  // Moves to what let the node start. Returns false if that was the start of a call, not its end.
  bool StepToCause() {
    const Node& node = CurrentNode();
    const std::vector<int32_t>& lane_of = Lanes().lane_of_node;
    NodeList causes = node.after;
    for (const int32_t earlier : Predecessors()[node_]) {
      if (earlier != kNoIndex) causes.push_back(earlier);
    }
    const int32_t on_communicator =
        node.is_call() ? Lanes().previous_on_communicator[node.call] : kNoIndex;
    const bool needs_only_start = Lanes().fabrics[lane_of[node_]] == Fabric::kHost;
    if (on_communicator != kNoIndex && !needs_only_start) causes.push_back(on_communicator);
    const auto end = [&](int32_t cause) { return walk_.SpanOfNode(rank_, cause).end; };
    node_ = causes.empty() ? kNoIndex : std::ranges::max(causes, {}, end);
    if (on_communicator == kNoIndex || !needs_only_start ||
        (node_ != kNoIndex && end(node_) >= walk_.SpanOfNode(rank_, on_communicator).start)) {
      return true;
    }
    node_ = on_communicator;
    return false;
  }

  const CheckedJob& job_;
  const Walk& walk_;
  std::map<const RankLanes*, std::vector<std::array<int32_t, 2>>> predecessors_;
  int32_t rank_ = 0;
  int32_t node_ = kNoIndex;
  Nanos time_{0};
  std::vector<PathSegment> path_;
};

}  // namespace

std::vector<PathSegment> FindCriticalPath(const CheckedJob& job, const Walk& finished) {
  return PathFinder(job, finished).Find();
}

}  // namespace commreplay
