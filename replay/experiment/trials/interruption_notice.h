#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_INTERRUPTION_NOTICE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_INTERRUPTION_NOTICE_H_

#include <csignal>
#include <string>
#include <utility>
#include <vector>

namespace commreplay {

// While it lives, SIGINT, SIGTERM and SIGHUP print a text on standard error before they end the
// process. Only one may exist at a time.
class InterruptionNotice {
 public:
  explicit InterruptionNotice(std::string text);
  ~InterruptionNotice();
  InterruptionNotice(const InterruptionNotice&) = delete;
  InterruptionNotice& operator=(const InterruptionNotice&) = delete;

 private:
  const std::string text_;
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_INTERRUPTION_NOTICE_H_
