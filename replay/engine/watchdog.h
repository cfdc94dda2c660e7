#ifndef COMMREPLAY_REPLAY_ENGINE_WATCHDOG_H_
#define COMMREPLAY_REPLAY_ENGINE_WATCHDOG_H_

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "replay/backends/backend.h"
#include "replay/backends/call_board.h"
#include "replay/os/failure.h"
#include "replay/os/signal_catcher.h"

namespace commreplay {

// A thread that ends the process when the rank cannot go on. No library call needs to return for it
// to work.
class Watchdog {
 public:
  // Hears why the process is about to end, and may end it sooner. At most one of the first three is
  // called. `position` reads like "sits in call 3, ..." or "is starting MPI".
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnStuck(const std::string& position) = 0;
    // By SIGINT, SIGHUP or SIGTERM, which is also how a launcher ends the rest of a job. `signal`
    // is 0 if JobIsEnding said so.
    virtual void OnTerminated(int signal, const std::string& position, Nanos without_progress) = 0;
    virtual void OnAbandoned(const absl::Status& error) = 0;
    // Asked several times a second.
    virtual bool JobIsEnding() { return false; }
    // About every quarter of the timeout, and at most once a second.
    virtual void OnAlive() {}
  };

  // There is no deadline before the first activity. `listener` outlives it.
  Watchdog(Nanos timeout, Listener& listener);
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
  void RecordProgress(Clock::time_point now);
  bool IsOverdue(Clock::time_point now) const;
  std::string Position() const;

  const Nanos timeout_;
  Listener& listener_;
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

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_WATCHDOG_H_
