#include "replay/launch/joined/last_words.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "replay/os/failure.h"

namespace commreplay {
namespace {

[[noreturn]] void AwaitEndAndSpeak(int lifeline, int text_file, int stream) {
  // A launcher signals the rank's whole process group.
  std::signal(SIGTERM, SIG_IGN);
  std::array<char, 4096> buffer = {};
  if (read(lifeline, buffer.data(), 1) == 0) {
    lseek(text_file, 0, SEEK_SET);
    for (ssize_t size = 0; (size = read(text_file, buffer.data(), buffer.size())) > 0;) {
      WriteAll(stream, std::string_view(buffer.data(), size));
    }
  }
  _exit(0);
}

}  // namespace

LastWords::LastWords(int stream)
    : stream_(fcntl(stream, F_DUPFD_CLOEXEC, 0)),
      text_file_(memfd_create("last-words", MFD_CLOEXEC)) {
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  speaker_ = fork();
  if (speaker_ == 0) {
    close(ends[1]);
    AwaitEndAndSpeak(ends[0], text_file_, stream_);
  }
  close(ends[0]);
  lifeline_ = ends[1];
}

LastWords::~LastWords() {
  if (speaker_ > 0) {
    kill(speaker_, SIGKILL);
    waitpid(speaker_, nullptr, 0);
  }
  for (const int file : {lifeline_, text_file_, stream_}) close(file);
}

void LastWords::Set(std::string_view text) const {
  if (ftruncate(text_file_, 0) == 0 && lseek(text_file_, 0, SEEK_SET) == 0) {
    WriteAll(text_file_, text);
  }
}

void LastWords::Say(std::string_view text) const {
  Set("");
  WriteAll(stream_, text);
}

}  // namespace commreplay
