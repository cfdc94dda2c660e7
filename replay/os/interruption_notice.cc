#include "replay/os/interruption_notice.h"

#include <unistd.h>

#include <atomic>

#include "replay/os/failure.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

std::atomic<const InterruptionNotice*> latest{nullptr};
std::atomic<bool> speaking{false};

}  // namespace

InterruptionNotice::InterruptionNotice(const std::string& sequel, Documenter document)
    : outer_(latest),
      document_(document == nullptr && outer_ != nullptr ? outer_->document_ : document) {
  for (Words& words : words_) {
    const absl::Status error = RunError("{}{}", Message(Interrupted(words.signal)), sequel);
    // After the terminal's ^C, or a line of progress.
    words.errors = (isatty(STDERR_FILENO) != 0 ? "\n" : "") + ErrorLines(error);
    if (document_ != nullptr) words.output = document_(Message(error));
  }
  latest = this;
  for (const Words& words : words_) {
    struct sigaction previous = {};
    sigaction(words.signal, nullptr, &previous);
    // As under nohup.
    if (previous.sa_handler == SIG_IGN) continue;
    std::signal(words.signal, SpeakAndEnd);
    replaced_.emplace_back(words.signal, previous);
  }
}

InterruptionNotice::~InterruptionNotice() {
  for (const auto& [signal, previous] : replaced_) sigaction(signal, &previous, nullptr);
  latest = outer_;
}

void InterruptionNotice::SpeakAndEnd(int signal) {
  if (speaking.exchange(true)) return;
  // The same signal may have ended the reader of a pipe.
  std::signal(SIGPIPE, SIG_IGN);
  for (const Words& words : latest.load()->words_) {
    if (words.signal != signal) continue;
    WriteAll(STDERR_FILENO, words.errors);
    WriteAll(STDOUT_FILENO, words.output);
  }
  _exit(kRunFailedStatus);
}

}  // namespace commreplay
