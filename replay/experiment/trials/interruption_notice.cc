#include "replay/experiment/trials/interruption_notice.h"

#include <unistd.h>

#include <atomic>
#include <cstring>

namespace commreplay {
namespace {

std::atomic<const char*> notice{""};

void SpeakAndEnd(int signal) {
  const char* text = notice;
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text, std::strlen(text));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

InterruptionNotice::InterruptionNotice(std::string text) : text_(std::move(text)) {
  notice = text_.c_str();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction previous = {};
    sigaction(signal, nullptr, &previous);
    // As under nohup.
    if (previous.sa_handler == SIG_IGN) continue;
    std::signal(signal, SpeakAndEnd);
    replaced_.emplace_back(signal, previous);
  }
}

InterruptionNotice::~InterruptionNotice() {
  for (const auto& [signal, previous] : replaced_) sigaction(signal, &previous, nullptr);
  notice = "";
}

}  // namespace commreplay
