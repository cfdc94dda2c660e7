#ifndef COMMREPLAY_REPLAY_OS_INTERRUPTION_NOTICE_H_
#define COMMREPLAY_REPLAY_OS_INTERRUPTION_NOTICE_H_

#include <array>
#include <csignal>
#include <string>
#include <utility>
#include <vector>

namespace commreplay {

// While it lives, SIGINT, SIGTERM and SIGHUP end the process as a failed run does: with a message
// and exit status 3. Of several, the latest speaks.
class InterruptionNotice {
 public:
  // Turns the message into what is printed on standard output.
  using Documenter = std::string (*)(const std::string& message);

  // `sequel` follows the cause. Without `document`, that of the notice before it holds.
  explicit InterruptionNotice(const std::string& sequel, Documenter document = nullptr);
  ~InterruptionNotice();
  InterruptionNotice(const InterruptionNotice&) = delete;
  InterruptionNotice& operator=(const InterruptionNotice&) = delete;

 private:
  struct Words {
    int signal = 0;
    std::string errors;
    std::string output;
  };

  static void SpeakAndEnd(int signal);

  const InterruptionNotice* const outer_;
  const Documenter document_;
  // Made ahead of time, since a signal handler cannot.
  std::array<Words, 3> words_ = {{{SIGINT}, {SIGTERM}, {SIGHUP}}};
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_INTERRUPTION_NOTICE_H_
