#include "replay/launch/sharded_reading/visible_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <functional>

#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr int64_t kSampleBytes = 16 << 10;

bool IsAbsent(const std::string& path) {
  struct stat info{};
  return stat(path.c_str(), &info) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

VisibleFile Identify(const InputFile& file) {
  struct stat info{};
  // Whoever reads it will say what is wrong.
  if (stat(file.path.c_str(), &info) != 0) return {.file = file};
  return {.file = file,
          .written_at = info.st_mtim.tv_sec,
          .inode = info.st_ino,
          .changed_at_ns = info.st_ctim.tv_sec * int64_t{1'000'000'000} + info.st_ctim.tv_nsec};
}

}  // namespace

absl::StatusOr<VisibleFiles> ListVisibleFiles(std::span<const std::string> paths) {
  VisibleFiles visible;
  std::vector<std::string> present;
  for (const std::string& path : paths) {
    if (IsAbsent(path)) {
      visible.missing[path] = Message(FindInputFiles({&path, 1}).status());
    } else {
      present.push_back(path);
    }
  }
  CR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FindInputFiles(present));
  std::ranges::transform(files, std::back_inserter(visible.files), Identify);
  return visible;
}

uint64_t SampleFile(const VisibleFile& seen) {
  const int64_t length = std::min(seen.file.size, kSampleBytes);
  std::string sample(2 * length, '\0');
  std::ifstream bytes;
  // A pipe has no size, and can be opened only once.
  if (length > 0) bytes.open(seen.file.path, std::ios::binary);
  bytes.read(sample.data(), length).seekg(seen.file.size - length).read(&sample[length], length);
  if (length == 0 || !bytes) sample = fmt::format("{} {}", seen.inode, seen.changed_at_ns);
  // Unlike Abseil's, this hash is the same in every process.
  return std::hash<std::string>()(sample);
}

}  // namespace commreplay
