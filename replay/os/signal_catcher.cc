#include "replay/os/signal_catcher.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <atomic>
#include <cerrno>

namespace commreplay {
namespace {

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

void SignalCatcher::Wait(Nanos longest) const {
  pollfd event = {.fd = WakeEvent(), .events = POLLIN};
  poll(&event, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(longest).count()));
  eventfd_t ignored = 0;
  eventfd_read(event.fd, &ignored);
}

void SignalCatcher::Wake() const { eventfd_write(WakeEvent(), 1); }

int SignalCatcher::caught() const { return last_signal; }

}  // namespace commreplay
