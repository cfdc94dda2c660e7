#ifndef COMMREPLAY_REPLAY_ENGINE_WATCHDOG_H_
#define COMMREPLAY_REPLAY_ENGINE_WATCHDOG_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "replay/backends/backend.h"
#include "replay/backends/call_board.h"
#include "replay/coordinator/control_plane.h"
#include "replay/os/failure.h"
#include "replay/os/signals.h"

namespace commreplay {

// A thread that ends the process when the rank cannot go on. No library call needs to return for it
// to work.
class Watchdog {
 public:
  // Why the process is about to end.
  struct Fault {
    absl::Status error;
    // For a timeout or a signal: "sits in call 3, ..." or "is starting MPI".
    std::string position;
    // The rank had stopped making progress, so its position is part of the cause.
    bool stalled = false;
    int signal = 0;
  };

  // `on_fault` is called at most once, on any thread. SIGINT, SIGHUP and SIGTERM are faults too;
  // the last is how a launcher ends the rest of a job. `on_alive` is called about every quarter of
  // the timeout, and at most once a second. There is no deadline before the first activity.
  Watchdog(Nanos timeout, std::function<void(const Fault&)> on_fault,
           std::function<void()> on_alive);
  ~Watchdog();

  // Counts as progress. Until the next activity, the rank may go without progress for the timeout
  // plus `allowance`. `activity` completes "rank 3 is ...".
  void Enter(std::string activity, Nanos allowance = Nanos(0));
  // Progress within the same activity.
  void Beat();

  // Takes progress and position from `board` too. Null to stop.
  void Watch(const CallBoard* board);

  // With a word that all ranks of the host share, progress on one counts for all. So a rank may
  // wait for busy neighbours, and those that are stuck say so together.
  void ShareDeadline(std::atomic<int64_t>* host_word);

  // Ends the process, for an error that the other ranks cannot be told of. Any thread may call it.
  [[noreturn]] void Abandon(const absl::Status& error);

 private:
  void Run();
  // These need `mutex_`.
  [[noreturn]] void Exit(const Fault& fault);
  void RecordProgress(Clock::time_point now);
  bool IsOverdue(Clock::time_point now) const;
  std::string Position() const;

  const Nanos timeout_;
  const std::function<void(const Fault&)> on_fault_;
  const std::function<void()> on_alive_;
  const SignalCatcher signals_{SIGINT, SIGTERM, SIGHUP};
  std::atomic<bool> stopping_{false};

  std::mutex mutex_;
  // Empty at first.
  std::string activity_;
  Nanos allowance_{0};
  const CallBoard* board_ = nullptr;
  std::atomic<int64_t>* host_deadline_ = nullptr;
  Clock::time_point last_progress_;

  std::thread thread_;
};

// All ranks call it together, and get the error of the lowest rank that has one. A rank whose
// error has left the others stuck ends the process through the watchdog.
absl::Status AgreeOrAbandon(const absl::Status& own, ControlPlane& world, Watchdog& watchdog);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_WATCHDOG_H_
