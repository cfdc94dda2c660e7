#include "replay/experiment/trials/digest.h"

#include <fcntl.h>
#include <isa-l/crc64.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "replay/experiment/messages.h"
#include "replay/plan/planner.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

std::string DigestOf(std::string_view bytes) {
  const auto* start = reinterpret_cast<const unsigned char*>(bytes.data());
  return fmt::format("{:016x}", crc64_ecma_refl(0, start, bytes.size()));
}

std::string DigestOf(const JobPlan& plan) {
  std::string digests;
  for (const RankPlan& rank : plan.ranks) digests += DigestOf(Encode(rank));
  return DigestOf(digests);
}

absl::Status WithFileContents(const std::filesystem::path& path,
                              const std::function<void(std::string_view)>& use) {
  const auto failure = [&] {
    return InputError("cannot read {}: {}", Printable(path.string()), std::strerror(errno));
  };
  // Without O_NONBLOCK a pipe would wait for a writer.
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return failure();
  const absl::Cleanup close_file = [&] { close(file); };
  struct stat facts = {};
  if (fstat(file, &facts) != 0) return failure();
  const auto size = static_cast<size_t>(facts.st_size);
  if (size == 0) {
    use("");
    return absl::OkStatus();
  }
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED) return failure();
  const absl::Cleanup unmap = [&] { munmap(start, size); };
  use(std::string_view(static_cast<const char*>(start), size));
  return absl::OkStatus();
}

std::string FileDigests::Of(const std::string& path) {
  struct stat facts = {};
  stat(path.c_str(), &facts);
  const std::string stamp = fmt::format("{} {} {} {}", facts.st_ino, facts.st_size,
                                        facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
  Known& known = known_[path];
  if (known.stamp != stamp) {
    known = {stamp, "unreadable"};
    WithFileContents(path, [&](std::string_view bytes) {
      known.digest = DigestOf(bytes);
    }).IgnoreError();
  }
  return known.digest;
}

}  // namespace commreplay
