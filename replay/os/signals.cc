#include "replay/os/signals.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <atomic>
#include <cerrno>

#include "replay/os/failure.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

std::atomic<const InterruptionNotice*> latest_notice{nullptr};
std::atomic<bool> exiting{false};
std::atomic<int> last_signal{0};
std::atomic<int> catchers{0};

// Never closed, since a handler may be running on any thread. Without it, waits only run their
// time.
int WakeEvent() {
  static const int event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  return event;
}

void OnSignal(int signal) {
  const int saved_errno = errno;
  if (signal != SIGCHLD) last_signal = signal;
  eventfd_write(WakeEvent(), 1);
  errno = saved_errno;
}

}  // namespace

void SurviveClosedPipes() {
  // Unlike SIG_IGN, a handler ends with exec.
  std::signal(SIGPIPE, [](int /*signal*/) {});
}

SignalCatcher::SignalCatcher(std::initializer_list<int> signals) {
  WakeEvent();
  if (catchers++ == 0) last_signal = 0;
  for (const int signal : signals) {
    struct sigaction previous = {};
    sigaction(signal, nullptr, &previous);
    if (previous.sa_handler == SIG_IGN && signal != SIGCHLD) continue;
    struct sigaction action = {};
    action.sa_handler = OnSignal;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
    replaced_.emplace_back(signal, previous);
  }
}

SignalCatcher::~SignalCatcher() {
  for (const auto& [signal, previous] : replaced_) sigaction(signal, &previous, nullptr);
  --catchers;
}

bool SignalCatcher::Wait(Nanos longest, pollfd also) const {
  std::array<pollfd, 2> events = {{{.fd = WakeEvent(), .events = POLLIN}, also}};
  poll(events.data(), events.size(),
       static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(longest).count()));
  eventfd_t ignored = 0;
  const bool woken = eventfd_read(WakeEvent(), &ignored) == 0;
  return !woken && events[1].revents != 0;
}

void SignalCatcher::Wake() const { eventfd_write(WakeEvent(), 1); }

int SignalCatcher::caught() const { return last_signal; }

DeferredInterruptions::~DeferredInterruptions() {
  const int interruption = signals_->caught();
  signals_.reset();
  if (interruption != 0) std::raise(interruption);
}

InterruptionNotice::InterruptionNotice(const std::string& sequel, Documenter document)
    : outer_(latest_notice),
      document_(document == nullptr && outer_ != nullptr ? outer_->document_ : document) {
  for (Output& output : outputs_) {
    const absl::Status error = Followed(Interrupted(output.signal), sequel);
    // After the terminal's ^C, or a line of progress.
    output.errors = (isatty(STDERR_FILENO) != 0 ? "\n" : "") + ErrorLines(error);
    if (document_ != nullptr) output.document = document_(error);
  }
  latest_notice = this;
  for (const Output& output : outputs_) {
    struct sigaction previous = {};
    sigaction(output.signal, nullptr, &previous);
    // As under nohup.
    if (previous.sa_handler == SIG_IGN) continue;
    std::signal(output.signal, PrintAndExit);
    replaced_.emplace_back(output.signal, previous);
  }
}

InterruptionNotice::~InterruptionNotice() {
  for (const auto& [signal, previous] : replaced_) sigaction(signal, &previous, nullptr);
  latest_notice = outer_;
}

void InterruptionNotice::PrintAndExit(int signal) {
  if (exiting.exchange(true)) return;
  // The same signal may have ended the reader of a pipe.
  SurviveClosedPipes();
  for (const Output& output : latest_notice.load()->outputs_) {
    if (output.signal != signal) continue;
    WriteAll(STDERR_FILENO, output.errors);
    WriteAll(STDOUT_FILENO, output.document);
  }
  _exit(kRunFailedStatus);
}

}  // namespace commreplay
