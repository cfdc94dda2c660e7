#include "replay/os/child_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <fstream>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "replay/os/failure.h"
#include "replay/os/host_resources.h"
#include "replay/os/out_of_memory.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;

constexpr Nanos kChildPollPeriod = 500ms;
// mpirun takes two seconds to end ranks that do not respond.
constexpr Nanos kTimeToEnd = 5s;

// Pointers into `words`, and a null one.
std::vector<char*> AsArgv(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

bool Redirect(int stream, const char* path, int flags) {
  const int file = open(path, flags, 0600);
  return file == stream || (file >= 0 && dup2(file, stream) >= 0 && close(file) == 0);
}

// Copies a child's output to our standard error. The child never meets a closed pipe itself, at
// which mpirun would end the job. A slow reader holds up the child, but not this process.
class OutputRelay {
 public:
  OutputRelay() {
    if (pipe2(ends_.data(), O_CLOEXEC) == 0) fcntl(ends_[0], F_SETFL, O_NONBLOCK);
  }
  ~OutputRelay() {
    // Bounded, since a process that the child left behind may write on.
    for (int left = fcntl(ends_[0], F_GETPIPE_SZ) / PIPE_BUF; left >= 0; --left) {
      PassOn();
      Read();
    }
    for (const int end : ends_) close(end);
  }
  OutputRelay(const OutputRelay&) = delete;
  OutputRelay& operator=(const OutputRelay&) = delete;

  int entrance() const { return ends_[1]; }

  // Returns after `period`, or earlier on a signal.
  void RunFor(Nanos period, const SignalCatcher& signals) {
    const Clock::time_point end = Clock::now() + period;
    for (Nanos left = period; left > 0s; left = end - Clock::now()) {
      const pollfd next = held_.empty() ? pollfd{ends_[0], POLLIN} : pollfd{STDERR_FILENO, POLLOUT};
      if (!signals.Wait(left, next)) return;
      held_.empty() ? Read() : PassOn();
    }
  }

 private:
  void Read() {
    const ssize_t size = read(ends_[0], block_.data(), block_.size());
    held_ = std::string_view(block_.data(), std::max<ssize_t>(size, 0));
  }
  void PassOn() { WriteAll(STDERR_FILENO, std::exchange(held_, {})); }

  std::array<int, 2> ends_ = {-1, -1};
  // A pipe that is ready takes this much without blocking.
  std::array<char, PIPE_BUF> block_;
  std::string_view held_;
};

// Runs between fork and exec, so it must not allocate. Returns only on failure.
void BecomeCommand(char* const* words, char* const* environment, const char* output_log, int output,
                   int errors, pid_t parent) {
  std::signal(SIGTERM, SIG_DFL);
  setpgid(0, 0);
  // Outside the terminal's foreground group, writing to it could stop the process.
  std::signal(SIGTTOU, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) return;
  const bool has_output = *output_log != 0
                              ? Redirect(STDOUT_FILENO, output_log, O_WRONLY | O_CREAT | O_APPEND)
                              : dup2(output, STDOUT_FILENO) >= 0;
  if (!has_output) Redirect(STDOUT_FILENO, "/dev/null", O_WRONLY);

  if (dup2(errors, STDERR_FILENO) >= 0 && Redirect(STDIN_FILENO, "/dev/null", O_RDONLY)) {
    execvpe(words[0], words, environment);
  }
}

absl::StatusOr<pid_t> StartChild(const ProcessCommand& command, int output, int errors) {
  std::vector<std::string> assignments;
  for (const auto& [name, value] : command.environment) assignments.push_back(name + "=" + value);
  const std::vector<char*> words = AsArgv(command.words);
  const std::vector<char*> environment = AsArgv(assignments);
  // Closed by a successful exec; otherwise it carries errno.
  std::array<int, 2> failure_pipe = {};
  if (errors < 0 || pipe2(failure_pipe.data(), O_CLOEXEC) != 0) {
    return RunError("cannot start a process: {}", std::strerror(errno));
  }
  const pid_t parent = getpid();
  const pid_t id = fork();
  if (id == 0) {
    BecomeCommand(words.data(), environment.data(), command.output_log.c_str(), output, errors,
                  parent);
  }
  int failure = errno;
  if (id == 0) _exit(write(failure_pipe[1], &failure, sizeof(failure)) > 0 ? 127 : 126);
  close(failure_pipe[1]);
  const bool exec_failed = id > 0 && read(failure_pipe[0], &failure, sizeof(failure)) > 0;
  close(failure_pipe[0]);
  if (id < 0) return RunError("cannot start a process: {}", std::strerror(failure));
  if (!exec_failed) return id;
  waitpid(id, nullptr, 0);
  if (failure == ENOMEM) return OutOfMemory();
  return InputError("cannot run {}: {}", Printable(command.words.front()), std::strerror(failure));
}

}  // namespace

std::string RunningChild::Errors() const {
  return ReadFile(fmt::format("/proc/self/fd/{}", errors_)).value_or("");
}

bool RunningChild::Runs(std::string_view program) const {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", error)) {
    pid_t process = 0;
    if (!absl::SimpleAtoi(entry.path().filename().string(), &process) || getpgid(process) != id_)
      continue;
    std::string name;
    if (std::getline(std::ifstream(entry.path() / "comm"), name) && name == program) return true;
  }
  return false;
}

absl::StatusOr<ChildEnd> RunChild(const ProcessCommand& command,
                                  const DeferredInterruptions& interruptions,
                                  absl::FunctionRef<bool(const RunningChild&)> keep_waiting) {
  // In memory, so that it can still tell of a full disk.
  const int errors = memfd_create("child-errors", MFD_CLOEXEC);
  const absl::Cleanup close_errors = [&] { close(errors); };
  OutputRelay relay;
  CR_ASSIGN_OR_RETURN(const pid_t id, StartChild(command, relay.entrance(), errors));

  int status = 0;
  bool ended = false;
  const auto wait_while = [&](absl::FunctionRef<bool()> holds) {
    while (!(ended = waitpid(id, &status, WNOHANG) != 0) && holds()) {
      relay.RunFor(kChildPollPeriod, interruptions.signals());
    }
  };
  // Also if memory runs out meanwhile, since the caller then removes the child's files.
  absl::Cleanup end_child = [&] {
    for (const int signal : {SIGTERM, SIGKILL}) {
      if (ended) break;
      kill(-id, signal);
      wait_while([deadline = Clock::now() + kTimeToEnd] { return Clock::now() < deadline; });
    }
  };
  const RunningChild child(id, errors);
  wait_while([&] { return keep_waiting(child); });
  std::move(end_child).Invoke();

  ChildEnd end{.description = "could not be ended", .errors = child.Errors()};
  if (ended && WIFSIGNALED(status)) {
    end.description = fmt::format("was killed by signal {}", WTERMSIG(status));
  } else if (ended) {
    end.exit_status = WEXITSTATUS(status);
    end.description = fmt::format("exited with status {}", WEXITSTATUS(status));
  }
  return end;
}

absl::Status ReplaceProgram(const std::vector<std::string>& words) {
  execv(words.front().c_str(), AsArgv(words).data());
  return RunError("cannot run {}: {}", Printable(words.front()), std::strerror(errno));
}

absl::Status RestartProgram() {
  std::vector<std::string> words;
  std::ifstream command_line("/proc/self/cmdline");
  for (std::string word; std::getline(command_line, word, '\0');) words.push_back(word);
  execv(ProgramPath().c_str(), AsArgv(words).data());
  return RunError("cannot restart with the loader's variables set: {}", std::strerror(errno));
}

std::string QuotedForShell(absl::string_view text) {
  return "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
}

}  // namespace commreplay
