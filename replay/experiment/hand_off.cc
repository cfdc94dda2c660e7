#include "replay/experiment/hand_off.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <sstream>

#include "trace_schema/model/text.h"

namespace commreplay {

absl::Status PublishFile(const std::filesystem::path& path, std::string_view bytes) {
  const std::string draft = fmt::format("{}.{}", path.string(), gettid());
  std::ofstream file(draft, std::ios::binary);
  file.write(bytes.data(), std::ssize(bytes));
  file.close();
  if (file && std::rename(draft.c_str(), path.c_str()) == 0) return absl::OkStatus();
  const int error = errno;
  return RunError("cannot write {}: {}", Printable(path.string()), std::strerror(error));
}

absl::StatusOr<std::string> ReadPublishedFile(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (const int error = errno; !file) {
    return RunError("cannot read {}: {}", Printable(path.string()), std::strerror(error));
  }
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

}  // namespace commreplay
