#ifndef COMMREPLAY_REPLAY_ENGINE_EXECUTOR_H_
#define COMMREPLAY_REPLAY_ENGINE_EXECUTOR_H_

#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/backend.h"
#include "replay/backends/call_board.h"
#include "replay/coordinator/control_plane.h"
#include "replay/engine/rank_timings.h"
#include "replay/plan/rank_plan.h"

namespace commreplay {

// Plays the host lane of a plan, and hands the other lanes' nodes to their back ends.
//
// The host's clock is virtual: a delay moves it on by exactly its duration, and a wait moves it to
// the end of what was waited for. Real time is only made to catch up before a node is handed over.
// So the time spent issuing a call comes out of the next gap, which included it when recorded.
class Executor {
 public:
  struct Backends {
    // By fabric; may be one and the same. Null for a fabric that has no lanes.
    Backend* device = nullptr;
    Backend* host = nullptr;
    // If not, an iteration has only the times of its steps.
    bool time_calls = true;
  };

  // The arguments outlive it. `crowded` says that ranks must share cores.
  Executor(const RankPlan& plan, Backends backends, ControlPlane& world, CallBoard& board,
           bool crowded);

  const std::vector<Backend*>& backends() const { return backends_; }

  // Follows BeginIteration on the back ends, and returns when all nodes have finished.
  absl::Status Play(Clock::time_point origin);
  // Ends the iteration on the back ends.
  absl::StatusOr<PassTimings> Collect();

 private:
  absl::Status PlayNode(int32_t index);
  absl::Status PlayHostNode(int32_t index);
  absl::Status HandOver(int32_t index);
  absl::Status WaitUntil(Clock::time_point time);
  absl::Status WaitForNode(int32_t node);
  absl::Status WaitForAllRanks();
  // Rests, but not beyond `deadline`, then moves the back ends along.
  absl::Status Idle(Clock::time_point deadline);
  // These two keep the board up to date for `unmarked_`.
  absl::Status MarkFinishedCallsIfDue();
  void MarkFinishedThrough(int32_t node);

  const RankPlan& plan_;
  ControlPlane& world_;
  CallBoard& board_;
  // The back end that does not mark its own calls, if any.
  Backend* const unmarked_;
  const bool time_calls_;
  // The device's back end plays the host lane.
  const bool delegates_host_lane_;
  const bool yields_;
  // How long before it is needed the thread stops sleeping.
  const Nanos wake_margin_;
  std::vector<Backend*> backends_;
  // By lane.
  std::vector<Backend*> lane_backends_;
  std::vector<Nanos> lead_times_;
  std::vector<int32_t> last_nodes_;
  // By node.
  std::vector<TimeSpan> spans_;

  Clock::time_point origin_;
  Clock::time_point host_time_;
  // Real time has reached this at least.
  Clock::time_point known_time_;
  Clock::time_point next_marking_;
};

// What a plan's delays come to if its calls take no time.
struct PlannedDelays {
  Nanos whole_iteration{0};
  // The longest that the rank can go without finishing a call, through no fault.
  Nanos longest_quiet{0};
};

PlannedDelays MeasurePlannedDelays(const RankPlan& plan);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_EXECUTOR_H_
