#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_WALK_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_WALK_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "trace_schema/link/lanes.h"
#include "trace_schema/link/matching.h"

namespace commreplay {

// Executes the graphs of all ranks in virtual time. Its caller says how long calls take. Times
// count from the earliest origin of any rank.
class Walk {
 public:
  // `call` has started at `arrived`, and the last of its partners at `all_arrived`.
  struct Exchange {
    CallRef call;
    Nanos arrived{0};
    Nanos all_arrived{0};
  };

  // Both arguments outlive the walk. Sends wait for their receives.
  Walk(const Workload& workload, const Matching& matching);

  // Runs until every rank waits for a call, and reports each call that has gained its last partner.
  void Advance(absl::FunctionRef<void(const Exchange&)> on_exchange);

  // Ends a call that Advance reported. May be called from `on_exchange`.
  void Finish(CallRef call, Nanos time);

  bool HasArrived(CallRef call) const;
  bool HasFinished(CallRef call) const;
  // The times of a node that has finished. A call starts when it arrives.
  TimeSpan SpanOfNode(int32_t rank, int32_t node) const;
  // For each step of a rank that has finished, from its start on the host to the end of its work.
  std::vector<TimeSpan> SpansOfSteps(int32_t rank) const;
  int32_t NodeOf(CallRef call) const { return ranks_[call.rank].node_of_call[call.call]; }

 private:
  enum class State : uint32_t { kWaiting, kArrived, kFinished };

  struct Lane {
    // The first node that has not finished, or kNoIndex.
    int32_t head = kNoIndex;
    // The node whose state must change for the head to move, so that idle lanes are not polled.
    int32_t waits_for = kNoIndex;
    Fabric fabric = Fabric::kHost;
    Nanos free_at{0};
  };

  // Kept small and in one place: in a large job, a rank has left the cache by its next turn.
  struct NodeState {
    // Until the node starts, `start` is when the host handed it over.
    TimeSpan span;
    int32_t next_on_lane = kNoIndex;
    int32_t previous_on_channel : 30 = kNoIndex;
    State state : 2 = State::kWaiting;
  };

  struct Rank {
    const Program* program = nullptr;
    std::vector<NodeState> nodes;
    std::vector<int32_t> node_of_call;
    absl::InlinedVector<Lane, 8> lanes;
    // The nodes before this have been handed over.
    int32_t handed_over = 0;
    bool is_queued = false;
  };

  void Prefetch() const;
  void Wake(int32_t rank);
  void AdvanceRank(int32_t rank);
  // Takes the lane's first node as far as it can go. Returns whether anything changed.
  bool AdvanceLane(int32_t rank, int32_t lane);
  // When the lane's head can start. If it cannot yet, the lane is set to wait for the reason.
  static std::optional<Nanos> ReadyAt(const Rank& rank, Lane& lane);
  static void SetState(Rank& rank, int32_t node, State state);
  void Arrive(CallRef call);
  void OfferIfPartnersArrived(CallRef call);
  Nanos ArrivalOf(CallRef call) const { return ranks_[call.rank].nodes[NodeOf(call)].span.start; }

  const Workload& workload_;
  const Matching& matching_;
  std::vector<Rank> ranks_;
  // By match, for collectives.
  std::vector<int32_t> arrivals_;
  std::vector<int32_t> awake_;
  std::vector<Exchange> exchanges_;
};

// How long after the earliest rank each rank's program starts. All 0 for an untimed workload.
std::vector<Nanos> StartOffsets(const Workload& workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_WALK_H_
