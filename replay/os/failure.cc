#include "replay/os/failure.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <exception>
#include <new>
#include <system_error>
#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "replay/os/host_resources.h"
#include "replay/os/out_of_memory.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

int ExitStatusFor(const absl::Status& error) {
  return IsInputError(error) ? kBadInputStatus : kRunFailedStatus;
}

absl::Status OnRank(GlobalRank rank, const absl::Status& status) {
  return status.ok() ? status : InContext(status, fmt::format("rank {} on {}", rank, HostName()));
}

std::string OnOneLine(std::string_view message) {
  return absl::StrReplaceAll(std::string(message), {{":\n  ", ": "}, {"\n  ", "; "}, {"\n", "; "}});
}

absl::Status Followed(const absl::Status& error, std::string_view sequel) {
  return Reworded(error,
                  Message(error) + (IsInputError(error) ? OnOneLine(sequel) : std::string(sequel)));
}

absl::Status Interrupted(int signal) {
  const char* name = signal == SIGINT ? "SIGINT (Ctrl-C)" : signal == SIGHUP ? "SIGHUP" : "SIGTERM";
  return WithCode(ErrorCode::kInterrupted, RunError("interrupted by {}", name));
}

absl::Status CatchingExceptions(absl::FunctionRef<absl::Status()> work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return OutOfMemory();
  } catch (const std::system_error& error) {
    if (!MeansLackOfMemory(error.code())) return RunError("internal error: {}", error.what());
    return Followed(OutOfMemory(), " or threads; see ulimit -v and ulimit -u");
  } catch (const std::exception& error) {
    return RunError("internal error: {}", error.what());
  }
}

std::string ErrorLines(const absl::Status& error, std::string_view label) {
  // A failed run has a line for each rank. Bad input has one line, whatever its text holds.
  std::vector<std::string> lines = {Message(error)};
  if (!IsInputError(error)) lines = absl::StrSplit(error.message(), '\n');
  std::string text = fmt::format("commreplay: {} ", label);
  for (const std::string& line : lines) text += Printable(line) + "\n";
  return text;
}

bool IsFullDisk(const std::error_code& error) {
  return error.value() == ENOSPC || error.value() == EDQUOT;
}

bool WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

}  // namespace commreplay
