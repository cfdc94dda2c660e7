#ifndef COMMREPLAY_REPLAY_OS_CHILD_PROCESS_H_
#define COMMREPLAY_REPLAY_OS_CHILD_PROCESS_H_

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/os/environment.h"
#include "replay/os/signal_catcher.h"

namespace commreplay {

struct ProcessCommand {
  // The first is the program, looked up in PATH if it has no slash.
  std::vector<std::string> words;
  // The whole environment.
  Variables environment;
  // Its standard output is added to this file. If it is empty, that goes to our standard error.
  std::filesystem::path output_log;
};

// A process in a group of its own, which does not outlive its owner or this process.
class ChildProcess {
 public:
  // It reads nothing. Its standard error goes to `error_log`.
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(
      const ProcessCommand& command, const std::filesystem::path& error_log);

  explicit ChildProcess(pid_t id) : id_(id) {}
  ~ChildProcess() { End(); }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  bool HasEnded();
  // Asks it to end, gives it a few seconds, and then kills it.
  void End();
  // Once it has ended: "exited with status 1" or "was killed by signal 9".
  std::string DescribeEnd() const;

 private:
  const pid_t id_;
  std::optional<int> wait_status_;
};

// Runs `work`, which looks after a child. SIGINT, SIGTERM and SIGHUP have their usual effect only
// after it has returned, when the child and its files are gone.
void DeferInterruptions(const std::function<void(const SignalCatcher&)>& work);

// Pointers into `words`, and a null one.
std::vector<char*> AsArgv(const std::vector<std::string>& words);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_CHILD_PROCESS_H_
