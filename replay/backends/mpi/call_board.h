#ifndef COMMREPLAY_REPLAY_BACKENDS_MPI_CALL_BOARD_H_
#define COMMREPLAY_REPLAY_BACKENDS_MPI_CALL_BOARD_H_

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "replay/plan/rank_plan.h"

namespace commreplay {

// How far a pass has come. The replaying thread writes it and any thread may read it, so that a
// rank held inside a blocking call can still say where it is.
class CallBoard {
 public:
  // `plan` outlives the board.
  explicit CallBoard(const RankPlan& plan);

  void BeginPass();
  // The host has come to `node`.
  void Reach(int32_t node) { reached_.store(node, std::memory_order_relaxed); }
  // The oldest unfinished call of `lane` has finished.
  void FinishCall(int32_t lane) {
    std::atomic<int32_t>& finished = lanes_[lane].finished;
    finished.store(finished.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  // Other work has moved on. Any thread may say so.
  void Beat() { beats_.fetch_add(1, std::memory_order_relaxed); }

  // The node of the first call of `lane` that is reached and not finished, or kNoIndex.
  int32_t OldestUnfinished(int32_t lane) const;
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
  std::atomic<uint64_t> beats_{0};
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_MPI_CALL_BOARD_H_
