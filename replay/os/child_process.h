#ifndef COMMREPLAY_REPLAY_OS_CHILD_PROCESS_H_
#define COMMREPLAY_REPLAY_OS_CHILD_PROCESS_H_

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "replay/os/environment.h"
#include "replay/os/signals.h"

namespace commreplay {

struct ProcessCommand {
  // The first is the program, looked up in PATH if it has no slash.
  std::vector<std::string> words;
  // The whole environment.
  Variables environment;
  // Its standard output is added to this file. If it is empty, that goes to our standard error.
  std::filesystem::path output_log;
};

struct ChildEnd {
  // Absent if a signal ended it.
  std::optional<int> exit_status;
  // "exited with status 1" or "was killed by signal 9".
  std::string description;
  // All that it wrote to standard error.
  std::string errors;
};

// A child that has not ended yet.
class RunningChild {
 public:
  RunningChild(int id, int errors) : id_(id), errors_(errors) {}

  // All that it has written to standard error so far.
  std::string Errors() const;
  // Whether it is that program, or has started it without leaving its process group.
  bool Runs(std::string_view program) const;

 private:
  const int id_;
  const int errors_;
};

// Runs `command` in a process group of its own, with no input. It asks `keep_waiting` twice a
// second and after each signal, and ends the child once the answer is no. Nor does the child
// outlive this process. It forks, so call it before MPI has started.
absl::StatusOr<ChildEnd> RunChild(const ProcessCommand& command,
                                  const DeferredInterruptions& interruptions,
                                  absl::FunctionRef<bool(const RunningChild&)> keep_waiting);

// Runs the program at the path `words[0]` in this process. Returns only on failure.
absl::Status ReplaceProgram(const std::vector<std::string>& words);

// Runs this program anew, in this process and with the same arguments. Returns only on failure.
absl::Status RestartProgram();

// In single quotes, so that a shell takes `text` as one word and expands nothing.
std::string QuotedForShell(absl::string_view text);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_CHILD_PROCESS_H_
