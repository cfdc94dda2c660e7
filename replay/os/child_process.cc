#include "replay/os/child_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;

// mpirun takes two seconds to end ranks that do not respond.
constexpr Nanos kTimeToEnd = 5s;
constexpr Nanos kEndPollPeriod = 10ms;

bool Redirect(int stream, const char* path, int flags) {
  const int file = open(path, flags, 0600);
  return file == stream || (file >= 0 && dup2(file, stream) >= 0 && close(file) == 0);
}

// Runs between fork and exec, so it must not allocate. Returns only on failure.
void BecomeCommand(char* const* words, char* const* environment, const char* output_log,
                   const char* error_log, pid_t parent) {
  std::signal(SIGTERM, SIG_DFL);
  setpgid(0, 0);
  // Outside the terminal's foreground group, writing to it could stop the process.
  std::signal(SIGTTOU, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) return;
  const bool has_output = *output_log != 0
                              ? Redirect(STDOUT_FILENO, output_log, O_WRONLY | O_CREAT | O_APPEND)
                              : dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
  if (!has_output) Redirect(STDOUT_FILENO, "/dev/null", O_WRONLY);
  if (Redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
      Redirect(STDERR_FILENO, error_log, O_WRONLY | O_CREAT | O_APPEND)) {
    execvpe(words[0], words, environment);
  }
}

}  // namespace

void DeferInterruptions(const std::function<void(const SignalCatcher&)>& work) {
  int interruption = 0;
  {
    const SignalCatcher signals{SIGINT, SIGTERM, SIGHUP, SIGCHLD};
    work(signals);
    interruption = signals.caught();
  }
  if (interruption != 0) std::raise(interruption);
}

std::vector<char*> AsArgv(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(
    const ProcessCommand& command, const std::filesystem::path& error_log) {
  std::vector<std::string> assignments;
  for (const auto& [name, value] : command.environment) assignments.push_back(name + "=" + value);
  const std::vector<char*> words = AsArgv(command.words);
  const std::vector<char*> environment = AsArgv(assignments);
  // Closed by a successful exec; otherwise it carries errno.
  std::array<int, 2> failure_pipe = {};
  if (pipe2(failure_pipe.data(), O_CLOEXEC) != 0) {
    return RunError("cannot start a process: {}", std::strerror(errno));
  }
  const pid_t parent = getpid();
  const pid_t id = fork();
  if (id == 0) {
    BecomeCommand(words.data(), environment.data(), command.output_log.c_str(), error_log.c_str(),
                  parent);
  }
  int failure = errno;
  if (id == 0) _exit(write(failure_pipe[1], &failure, sizeof(failure)) > 0 ? 127 : 126);
  close(failure_pipe[1]);
  const bool exec_failed = id > 0 && read(failure_pipe[0], &failure, sizeof(failure)) > 0;
  close(failure_pipe[0]);
  if (id < 0) return RunError("cannot start a process: {}", std::strerror(failure));
  auto child = std::make_unique<ChildProcess>(id);
  if (!exec_failed) return child;
  return InputError("cannot run {}: {}", Printable(command.words.front()), std::strerror(failure));
}

bool ChildProcess::HasEnded() {
  if (int status = 0; !wait_status_ && waitpid(id_, &status, WNOHANG) != 0) wait_status_ = status;
  return wait_status_.has_value();
}

void ChildProcess::End() {
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (HasEnded()) return;
    kill(-id_, signal);
    for (Nanos waited{0}; waited < kTimeToEnd && !HasEnded(); waited += kEndPollPeriod) {
      std::this_thread::sleep_for(kEndPollPeriod);
    }
  }
}

std::string ChildProcess::DescribeEnd() const {
  if (!wait_status_) return "could not be ended";
  const int status = *wait_status_;
  return WIFSIGNALED(status) ? fmt::format("was killed by signal {}", WTERMSIG(status))
                             : fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace commreplay
