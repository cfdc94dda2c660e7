#ifndef COMMREPLAY_REPLAY_OS_SIGNAL_CATCHER_H_
#define COMMREPLAY_REPLAY_OS_SIGNAL_CATCHER_H_

#include <csignal>
#include <initializer_list>
#include <utility>
#include <vector>

#include "trace_schema/model/units.h"

namespace commreplay {

// Catches some signals while it lives, so that a thread can act on them outside a handler. One may
// be made during the life of another, and then they share what they catch. A signal that the
// process ignores stays ignored, except SIGCHLD.
class SignalCatcher {
 public:
  SignalCatcher(std::initializer_list<int> signals);
  ~SignalCatcher();
  SignalCatcher(const SignalCatcher&) = delete;
  SignalCatcher& operator=(const SignalCatcher&) = delete;

  // Returns after `longest`, or earlier on a signal or Wake.
  void Wait(Nanos longest) const;
  void Wake() const;

  // The latest signal other than SIGCHLD, or 0.
  int caught() const;

 private:
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_SIGNAL_CATCHER_H_
