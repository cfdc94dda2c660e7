#ifndef COMMREPLAY_REPLAY_OS_SIGNALS_H_
#define COMMREPLAY_REPLAY_OS_SIGNALS_H_

#include <poll.h>

#include <array>
#include <csignal>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "trace_schema/model/units.h"

namespace commreplay {

// From now on a write to a closed pipe fails with EPIPE, and does not end this process. Its
// children do not inherit that.
void SurviveClosedPipes();

// Catches some signals while it lives, so that a thread can act on them outside a handler. One may
// be made during the life of another, and then they share what they catch. A signal that the
// process ignores stays ignored, except SIGCHLD.
class SignalCatcher {
 public:
  SignalCatcher(std::initializer_list<int> signals);
  ~SignalCatcher();
  SignalCatcher(const SignalCatcher&) = delete;
  SignalCatcher& operator=(const SignalCatcher&) = delete;

  // Returns after `longest`, or earlier on a signal, on Wake, or when `also` is ready. True if that
  // alone ended the wait.
  bool Wait(Nanos longest, pollfd also = {.fd = -1}) const;
  void Wake() const;

  // The latest signal other than SIGCHLD, or 0.
  int caught() const;

 private:
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

// While it lives, SIGINT, SIGTERM and SIGHUP are only noted. They have their usual effect when it
// is destroyed, by which time its owner has cleared up.
class DeferredInterruptions {
 public:
  DeferredInterruptions() { signals_.emplace({SIGINT, SIGTERM, SIGHUP, SIGCHLD}); }
  ~DeferredInterruptions();
  DeferredInterruptions(const DeferredInterruptions&) = delete;
  DeferredInterruptions& operator=(const DeferredInterruptions&) = delete;

  // The end of a child wakes it too.
  const SignalCatcher& signals() const { return *signals_; }

 private:
  std::optional<SignalCatcher> signals_;
};

// While it lives, SIGINT, SIGTERM and SIGHUP end the process as a failed run does: with a message
// and exit status 3. Of several, the latest counts.
class InterruptionNotice {
 public:
  // Turns the error into what is printed on standard output.
  using Documenter = std::string (*)(const absl::Status& error);

  // `sequel` follows the cause. Without `document`, that of the notice before it holds.
  explicit InterruptionNotice(const std::string& sequel, Documenter document = nullptr);
  ~InterruptionNotice();
  InterruptionNotice(const InterruptionNotice&) = delete;
  InterruptionNotice& operator=(const InterruptionNotice&) = delete;

 private:
  struct Output {
    int signal = 0;
    std::string errors;
    std::string document;
  };

  static void PrintAndExit(int signal);

  const InterruptionNotice* const outer_;
  const Documenter document_;
  // Made ahead of time, since a signal handler cannot.
  std::array<Output, 3> outputs_ = {{{SIGINT}, {SIGTERM}, {SIGHUP}}};
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_SIGNALS_H_
