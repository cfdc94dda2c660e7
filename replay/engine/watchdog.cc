#include "replay/engine/watchdog.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kSecondsToReport = 30;
// A launcher kills all ranks soon after the first one ends, so each lets the others report first.
// If another rank's death caused the fault, the launcher then also sees that first.
constexpr Nanos kLinger = 400ms;
// A tick this late means that the whole process was suspended, which is no fault of the job.
constexpr Nanos kSuspension = 2s;

}  // namespace

Watchdog::Watchdog(Nanos timeout, std::function<void(const Fault&)> on_fault,
                   std::function<void()> on_alive)
    : timeout_(timeout),
      on_fault_(std::move(on_fault)),
      on_alive_(std::move(on_alive)),
      thread_([this] { Run(); }) {}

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
  Exit({error});
}

void Watchdog::Exit(const Fault& fault) {
  // The launcher may be gone, and a file system may hang.
  SurviveClosedPipes();
  alarm(kSecondsToReport);
  CatchingExceptions([&] { return on_fault_(fault), absl::OkStatus(); }).IgnoreError();
  std::this_thread::sleep_for(kLinger);
  _exit(ExitStatusFor(fault.error));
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
    if (const int signal = signals_.caught(); signal != 0) {
      if (now < just_resumed_until)
        Exit({Interrupted(signal), "was suspended", /*stalled=*/true, signal});
      Exit({Interrupted(signal), Position(),
            !activity_.empty() && now - last_progress_ > timeout_ / 2, signal});
    }
    if (IsOverdue(now)) {
      const absl::Status stuck = RunError(
          "the run is stuck, with no progress for {:g} s (--timeout)", ToMicros(timeout_) / 1e6);
      Exit({WithCode(ErrorCode::kTimeout, stuck), Position(), /*stalled=*/true});
    }
    if (now - last_alive > alive_period) {
      last_alive = now;
      on_alive_();
    }
  }
}

absl::Status AgreeOrAbandon(const absl::Status& own, ControlPlane& world, Watchdog& watchdog) {
  // How long a rank that failed waits for the others before it ends the job by itself.
  constexpr Nanos kPatience = std::chrono::seconds(3);
  // Or a short timeout would hide the error behind "no progress".
  if (!own.ok()) watchdog.Enter("reporting an error", kPatience);
  std::optional<absl::Status> agreed =
      world.Agree(own, own.ok() ? std::nullopt : std::optional(kPatience));
  if (!agreed) watchdog.Abandon(own);
  return *std::move(agreed);
}

}  // namespace commreplay
