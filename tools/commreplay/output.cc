#include "tools/commreplay/output.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "absl/strings/ascii.h"
#include "replay/os/child_process.h"
#include "replay/os/failure.h"
#include "replay/os/logging.h"
#include "replay/os/signals.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

// The file has no name until it is whole, so that not even a kill leaves part of it behind.
bool WriteThenName(const fs::path& draft, std::string_view contents) {
  const fs::path folder = draft.has_parent_path() ? draft.parent_path() : ".";
  const int file = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (file < 0) return false;
  unlink(draft.c_str());
  const bool written = WriteAll(file, contents) && fsync(file) == 0 &&
                       linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file).c_str(), AT_FDCWD,
                              draft.c_str(), AT_SYMLINK_FOLLOW) == 0;
  return close(file) == 0 && written;
}

bool WriteDraft(const fs::path& draft, std::string_view contents) {
  if (WriteThenName(draft, contents)) return true;
  // Not every file system has unnamed files, or links.
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file < 0) return false;
  const bool written = WriteAll(file, contents) && fsync(file) == 0;
  return close(file) == 0 && written;
}

}  // namespace

bool WantsColour(int descriptor) {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) == 1 && (no_colour == nullptr || *no_colour == '\0') &&
         terminal != nullptr && std::string_view(terminal) != "dumb";
}

absl::Status Print(std::string_view text) {
  if (WriteAll(STDOUT_FILENO, text) || errno == EPIPE) return absl::OkStatus();
  return RunError("cannot write to standard output: {}", std::strerror(errno));
}

absl::Status WriteFileAtomically(const fs::path& path, std::string_view contents) {
  const fs::path draft = path.parent_path() / fmt::format(".commreplay-{}.partial", getpid());
  const DeferredInterruptions deferred;
  if (WriteDraft(draft, contents) && std::rename(draft.c_str(), path.c_str()) == 0)
    return absl::OkStatus();
  const int error = errno;
  unlink(draft.c_str());
  return RunError("cannot write {}: {}", path.string(), std::strerror(error));
}

absl::StatusOr<fs::path> MakeOutputFolder(const std::string& requested,
                                          std::string_view result_name, bool overwrite) {
  fs::path folder = requested.empty() ? "commreplay-out" : requested;
  std::error_code error;
  fs::create_directories(folder, error);
  for (int run = 1; requested.empty() && !error; ++run) {
    const fs::path candidate = folder / fmt::format("run-{}", run);
    if (fs::create_directory(candidate, error)) return candidate;
  }
  if (!error && access(folder.c_str(), W_OK | X_OK) != 0)
    error.assign(errno, std::generic_category());
  if (IsFullDisk(error)) {
    return RunError("cannot make the folder {}: {}", folder.string(), error.message());
  }
  if (error) {
    return InputError("cannot write to the folder {}: {}; choose another with -o", folder.string(),
                      error.message());
  }
  if (!overwrite && fs::exists(folder / result_name, error)) {
    return InputError("{} exists already; choose another place with -o, or add --overwrite",
                      (folder / result_name).string());
  }
  return folder;
}

absl::StatusOr<fs::path> ChooseOutputFile(const std::string& requested,
                                          std::string_view default_name, bool overwrite) {
  fs::path path = requested;
  std::error_code absent;
  if (!path.has_filename() || fs::is_directory(path, absent)) path /= default_name;
  const std::string folder = path.has_parent_path() ? path.parent_path().string() : ".";
  CR_RETURN_IF_ERROR(MakeOutputFolder(folder, path.filename().string(), overwrite).status());
  // Renaming onto a device or a pipe would replace it.
  if (fs::exists(path, absent) && !fs::is_regular_file(path, absent)) {
    return InputError("{} is not a plain file; choose another with -o", path.string());
  }
  return path;
}

std::function<void(int done, int total)> ReadingProgress() {
  constexpr auto kInterval = std::chrono::seconds(3);
  return [last = Clock::now(), kInterval](int done, int total) mutable {
    if (Clock::now() - last < kInterval) return;
    last = Clock::now();
    Tell(fmt::format("read {} of {}", done, Counted(total, "file")));
  };
}

std::string ShellWords(const std::vector<std::string>& words) {
  const auto is_plain = [](char letter) {
    return absl::ascii_isalnum(letter) ||
           std::string_view("/._-+,:=@").find(letter) != std::string_view::npos;
  };
  std::string text;
  for (const std::string& word : words) {
    if (!text.empty()) text += ' ';
    text += !word.empty() && std::ranges::all_of(word, is_plain) ? word
                                                                 : QuotedForShell(Printable(word));
  }
  return text;
}

}  // namespace commreplay
