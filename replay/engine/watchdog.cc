#include "replay/engine/watchdog.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

namespace commreplay {
namespace {

using namespace std::chrono_literals;

// A launcher kills all ranks soon after the first one ends, so each lets the others speak first.
constexpr Nanos kLinger = 400ms;
// A tick this late means that the whole process was suspended, which is no fault of the job.
constexpr Nanos kSuspension = 2s;

}  // namespace

Watchdog::Watchdog(Nanos timeout, Listener& listener)
    : timeout_(timeout), listener_(listener), thread_([this] { Run(); }) {}

Watchdog::~Watchdog() {
  stopping_ = true;
  signals_.Wake();
  thread_.join();
}

void Watchdog::Enter(std::string activity, Nanos allowance) {
  const std::lock_guard lock(mutex_);
  activity_ = std::move(activity);
  allowance_ = allowance;
  RecordProgress(Clock::now());
}

void Watchdog::Beat() {
  const std::lock_guard lock(mutex_);
  RecordProgress(Clock::now());
}

void Watchdog::Watch(const CallBoard* board) {
  const std::lock_guard lock(mutex_);
  board_ = board;
}

void Watchdog::ShareDeadline(std::atomic<int64_t>* host_word) {
  const std::lock_guard lock(mutex_);
  host_deadline_ = host_word;
}

void Watchdog::Abandon(const absl::Status& error) {
  const std::lock_guard lock(mutex_);
  listener_.OnAbandoned(error);
  // If a rank's death caused the error, the launcher should see that first, and name the rank.
  std::this_thread::sleep_for(kLinger);
  _exit(ExitStatusFor(error));
}

void Watchdog::RecordProgress(Clock::time_point now) {
  last_progress_ = now;
  if (host_deadline_ == nullptr) return;
  const int64_t deadline = Nanos(now.time_since_epoch() + timeout_ + allowance_).count();
  int64_t shared = *host_deadline_;
  while (shared < deadline && !host_deadline_->compare_exchange_weak(shared, deadline)) {
  }
}

bool Watchdog::IsOverdue(Clock::time_point now) const {
  return !activity_.empty() && now - last_progress_ > timeout_ + allowance_ &&
         (host_deadline_ == nullptr || now.time_since_epoch() > Nanos(*host_deadline_));
}

std::string Watchdog::Position() const {
  const std::string calls = board_ != nullptr ? board_->DescribePosition() : "";
  if (!calls.empty()) return "sits in " + calls;
  return activity_.empty() ? "is not replaying" : "is " + activity_;
}

void Watchdog::Run() {
  const Nanos tick = std::clamp<Nanos>(timeout_ / 8, 1ms, kLinger / 2);
  const Nanos alive_period = std::max<Nanos>(timeout_ / 4, 1s);
  Clock::time_point last_tick = Clock::now();
  Clock::time_point last_alive = last_tick;
  Clock::time_point just_resumed_until;
  uint64_t last_pulse = 0;
  while (!stopping_) {
    signals_.Wait(tick);
    const std::lock_guard lock(mutex_);
    const Clock::time_point now = Clock::now();
    const uint64_t pulse = board_ != nullptr ? board_->Pulse() : last_pulse;
    if (pulse != last_pulse || now - last_tick > kSuspension) RecordProgress(now);
    // A launcher resumes a suspended rank just before it ends it.
    if (now - last_tick > std::max(timeout_, kLinger)) just_resumed_until = now + kSuspension;
    last_pulse = pulse;
    last_tick = now;
    if (const int signal = signals_.caught(); signal != 0 || listener_.JobIsEnding()) {
      listener_.OnTerminated(signal, now < just_resumed_until ? "was suspended" : Position(),
                             activity_.empty() ? Nanos(0) : now - last_progress_);
      std::this_thread::sleep_for(kLinger);
      // So that the launcher names the rank and the signal.
      const int ending = signal != 0 ? signal : SIGTERM;
      std::signal(ending, SIG_DFL);
      std::raise(ending);
    }
    if (IsOverdue(now)) {
      listener_.OnStuck(Position());
      std::this_thread::sleep_for(kLinger);
      _exit(kRunFailedStatus);
    }
    if (now - last_alive > alive_period) {
      last_alive = now;
      listener_.OnAlive();
    }
  }
}

}  // namespace commreplay
