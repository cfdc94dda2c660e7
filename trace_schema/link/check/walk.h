#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_WALK_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_WALK_H_

#include <cstdint>

#include <vector>

#include <algorithm>
#include <deque>
#include <span>
#include "absl/functional/function_ref.h"
#include "trace_schema/link/check/lanes.h"
#include "trace_schema/link/match/matching.h"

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
    // Index into Matching::matches.
    int32_t match = 0;
  };

  // Both arguments outlive the walk. Sends wait for their receives. See DurationOf for the cut.
  Walk(const Workload& workload, const Matching& matching, double host_cut = 0);
  Walk(Walk&&) = default;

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
  int32_t NodeOf(CallRef call) const { return ranks_[call.rank].layout->node_of_call[call.call]; }
  const RankLanes& LanesOf(int32_t rank) const { return ranks_[rank].layout->lanes; }

 private:
  enum class State : uint32_t { kWaiting, kArrived, kFinished };
  // What never changes. Twins share it: in a large job, what is a rank's own has left the cache by
  // its next turn.
  struct Layout {
    const Program* program = nullptr;
    RankLanes lanes;
    std::vector<int32_t> first_on_lane;
    std::vector<int32_t> next_on_lane;
    std::vector<int32_t> node_of_call;
  };
  struct Lane {
    // The first node that has not finished, or kNoIndex.
    int32_t head = kNoIndex;
    // The next lane that waits for the same node.
    int32_t next_waiter = kNoIndex;
    // How many of the nodes that the head follows have finished, and are counted in `free_at`.
    uint32_t causes_met = 0;
    // Whether the head has. The lane then moves only once that has finished.
    bool has_started = false;
    Nanos free_at{0};
  };
  struct NodeState {
    // Until the node starts, `start` is when the host handed it over.
    TimeSpan span;
    // For a call, an index into `tallies_`.
    int32_t tally = 0;
    // The first of the lanes that cannot move until `state` changes.
    int32_t first_waiter : 30 = kNoIndex;
    State state : 2 = State::kWaiting;
  };
  // The states of twins are interleaved, a few nodes at a time. Twins go in step, so the walk then
  // sweeps through memory, where it would otherwise touch one page of each rank in turn.
  struct NodeStates {
    static constexpr uint32_t kRun = 8;

    NodeState& operator[](uint32_t node) const { return first[node / kRun * stride + node % kRun]; }

    void PrefetchRunAfter(uint32_t node) const {
      for (const uint32_t place : {0U, kRun / 2, kRun - 1}) {
        __builtin_prefetch(&first[(node / kRun + 1) * stride + place]);
      }
    }

    NodeState* first = nullptr;
    size_t stride = 0;
  };
  struct Rank {
    const Layout* layout = nullptr;
    NodeStates nodes;
    std::span<Lane> lanes;
    std::span<const MessageEnd> message_ends;
    // A bit for each lane that may be able to move, so that no other is polled.
    absl::InlinedVector<uint64_t, 1> stirred;
    // The nodes before this have been handed over.
    int32_t handed_over = 0;
    bool is_queued = false;
  };
  // The arrivals that a collective waits for, or one rank's sends and receives.
  struct Tally {
    int32_t lacking = 0;
    Nanos last = Nanos::min();

    // Returns whether that was the last.
    bool Count(Nanos arrival) {
      last = std::max(last, arrival);
      return --lacking == 0;
    }
  };

  static Layout LayOut(const Workload& workload, const Matching& matching, int32_t rank);
  void PlaceNodes(const std::vector<int32_t>& twins);
  void AddTallies(int32_t rank);
  void Prefetch() const;
  void Wake(int32_t rank);
  static void Stir(Rank& rank, int32_t lane);
  // The first stirred lane from `lane` on, going round, which then is so no more; or kNoIndex.
  static int32_t TakeStirred(Rank& rank, int32_t lane);
  static void HandOver(Rank& rank);
  // Takes the lane's first node as far as it can go. Returns whether the lane may go on.
  bool AdvanceLane(int32_t rank, int32_t lane);
  // Whether `node` has reached `state`. If not, its next change stirs `lane`.
  static bool Await(Rank& rank, int32_t lane, int32_t node, State state);
  // Whether the lane's head can start, at the lane's `free_at`. If not, the lane awaits the reason.
  static bool GetReady(Rank& rank, int32_t lane);
  static void SetState(Rank& rank, int32_t node, State state);
  void ArriveAtCollective(CallRef call);
  void ArriveAtMessages(CallRef call);

  NodeState& StateOf(CallRef call) const { return ranks_[call.rank].nodes[NodeOf(call)]; }

  const Matching& matching_;
  const double host_cut_;
  // `ranks_` points into these three.
  std::deque<Layout> layouts_;
  std::vector<std::vector<NodeState>> nodes_;
  std::vector<Lane> lanes_;
  std::vector<Rank> ranks_;
  // By match, and then one for each call of sends and receives.
  std::vector<Tally> tallies_;
  std::vector<int32_t> awake_;
  std::vector<Exchange> exchanges_;
};

// How long after the earliest rank each rank's program starts. All 0 for an untimed workload.
std::vector<Nanos> StartOffsets(const Workload& workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_WALK_H_
