#ifndef COMMREPLAY_REPLAY_LAUNCH_JOINED_HOST_ROLL_H_
#define COMMREPLAY_REPLAY_LAUNCH_JOINED_HOST_ROLL_H_

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "replay/coordinator/control_plane.h"
#include "replay/launch/messages.h"

namespace commreplay {

// Memory in which the ranks of a host leave their last words, so that one can speak for all when
// MPI no longer works. It also shows which of them have died.
class HostRoll {
 public:
  // All ranks call it together, on a thread that lasts as long as the process. Null if the system
  // does not let all ranks of the host share memory.
  static absl::StatusOr<std::unique_ptr<HostRoll>> Open(ControlPlane& world);

  HostRoll(void* memory, int size, int own, GlobalRank rank);
  // Says that the rank has left in order.
  ~HostRoll();
  HostRoll(const HostRoll&) = delete;
  HostRoll& operator=(const HostRoll&) = delete;

  // The lowest of the host.
  GlobalRank first_rank() const;

  // Whether some rank has left its last word, or the next one has died.
  bool ShowsTrouble();

  // Leaves this rank's last word, and waits up to `patience` for those of the others.
  RankReports Call(const RankReport& own, Nanos patience);
  // After Call. True on one rank: the lowest that answered.
  bool TakeFloor();
  // After TakeFloor. Whether the rank that has the floor has ended.
  bool SpeakerIsGone();
  bool FirstIsGone() { return IsGone(0); }

 private:
  struct Head;
  struct Entry;

  void Post(const RankReport& own);
  bool IsGone(int index);
  std::optional<RankReport> WordOf(int index);

  // Never unmapped: the system writes there when the process ends.
  Head& head_;
  Entry* const entries_;
  const int size_;
  const int own_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_JOINED_HOST_ROLL_H_
