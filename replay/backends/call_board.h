#ifndef COMMREPLAY_REPLAY_BACKENDS_CALL_BOARD_H_
#define COMMREPLAY_REPLAY_BACKENDS_CALL_BOARD_H_

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "replay/plan/rank_plan.h"

namespace commreplay {

// How far an iteration has come. The replaying thread writes it and any thread may read it, so that
// a rank held inside a blocking call can still say where it is.
class CallBoard {
 public:
  // `plan` outlives the board.
  explicit CallBoard(const RankPlan& plan);

  void BeginIteration();
  // The host has come to `node`.
  void Reach(int32_t node) { reached_.store(node, std::memory_order_relaxed); }
  // Whether the host is inside a library that may block it, issuing the node that it has reached.
  void SetIssuing(bool issuing) { issuing_.store(issuing, std::memory_order_relaxed); }
  // The oldest `count` unfinished calls of `lane` have finished.
  void FinishCalls(int32_t lane, int32_t count) {
    std::atomic<int32_t>& finished = lanes_[lane].finished;
    finished.store(finished.load(std::memory_order_relaxed) + count, std::memory_order_relaxed);
  }
  // Other work has moved on. Any thread may say so.
  void Beat() { beats_.fetch_add(1, std::memory_order_relaxed); }

  // The nodes of the calls of `lane` that are reached and not finished, oldest first.
  std::span<const int32_t> Unfinished(int32_t lane) const;
  // Changes with every step forward.
  uint64_t Pulse() const;
  // The calls or the barrier that the rank sits in. Empty if there is none.
  std::string DescribePosition() const;

 private:
  struct Lane {
    std::vector<int32_t> call_nodes;
    std::atomic<int32_t> finished{0};
  };

  const RankPlan& plan_;
  std::vector<Lane> lanes_;
  std::atomic<int32_t> reached_{kNoIndex};
  std::atomic<bool> issuing_{false};
  std::atomic<uint64_t> beats_{0};
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_CALL_BOARD_H_
