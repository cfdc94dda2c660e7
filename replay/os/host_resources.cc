#include "replay/os/host_resources.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_split.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

// The number at `position` in a file of numbers. Nothing for "max", or if the file is absent.
std::optional<int64_t> ReadNumber(const fs::path& path, int position = 0) {
  std::ifstream file(path);
  int64_t number = 0;
  for (int i = 0; i <= position; ++i) file >> number;
  return file ? std::optional(number) : std::nullopt;
}

// The number that follows the word `key`.
std::optional<int64_t> ReadField(const fs::path& path, const std::string& key) {
  std::ifstream file(path);
  for (std::string word; file >> word;) {
    if (int64_t number = 0; word == key && file >> number) return number;
  }
  return std::nullopt;
}

// The folders of this process's control group and of those above it, whose limits all apply.
std::vector<fs::path> ControlGroups(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const bool unified = fields[1].empty();
    if (!unified && ("," + fields[1] + ",").find("," + controller + ",") == std::string::npos) {
      continue;
    }
    fs::path folder = root / "sys/fs/cgroup" / (unified ? "" : controller);
    folders.push_back(folder);
    for (const fs::path& part : fs::path(fields[2]).relative_path()) {
      folders.push_back(folder /= part);
    }
  }
  return folders;
}

std::optional<int64_t> RoomInGroup(const fs::path& group) {
  struct Names {
    const char* limit;
    const char* usage;
    std::string statistic_prefix;
  };
  for (const Names& names : {Names{"memory.max", "memory.current", ""},
                             Names{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"}}) {
    const std::optional<int64_t> limit = ReadNumber(group / names.limit);
    if (!limit) continue;
    int64_t used = ReadNumber(group / names.usage).value_or(0);
    // Cached files, such as the traces just read, give way.
    for (const char* cache : {"inactive_file", "active_file"}) {
      used -= ReadField(group / "memory.stat", names.statistic_prefix + cache).value_or(0);
    }
    return std::max<int64_t>(*limit - std::max<int64_t>(used, 0), 0);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Bytes> FreeHostMemory(const fs::path& root) {
  std::optional<Bytes> free;
  if (const auto kibibytes = ReadField(root / "proc/meminfo", "MemAvailable:")) {
    free = Bytes(*kibibytes * 1024);
  }
  for (const fs::path& group : ControlGroups(root, "memory")) {
    const std::optional<int64_t> room = RoomInGroup(group);
    if (room && (!free || Bytes(*room) < *free)) free = Bytes(*room);
  }
  return free;
}

std::filesystem::path ProgramPath() {
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/exe", error);
}

std::filesystem::path TemporaryFolder() {
  std::error_code absent;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(absent);
  return absent ? "." : folder;
}

std::string HostName() {
  std::array<char, 256> name = {};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

CoreSet AllowedCores() {
  CoreSet cores;
  std::vector<cpu_set_t> mask(cores.size() / CPU_SETSIZE);
  const size_t mask_bytes = mask.size() * sizeof(cpu_set_t);
  const bool known = sched_getaffinity(0, mask_bytes, mask.data()) == 0;
  const size_t online = known ? 0 : std::thread::hardware_concurrency();
  for (size_t core = 0; core < cores.size(); ++core) {
    cores[core] = known ? CPU_ISSET_S(core, mask_bytes, mask.data()) : core < online;
  }
  return cores;
}

int UsableCores(const CoreSet& cores, const fs::path& root) {
  auto usable = static_cast<int64_t>(cores.count());
  const auto apply = [&](std::optional<int64_t> quota, std::optional<int64_t> period) {
    if (quota > 0 && period > 0) usable = std::min(usable, *quota / *period);
  };
  for (const fs::path& group : ControlGroups(root, "cpu")) {
    apply(ReadNumber(group / "cpu.max"), ReadNumber(group / "cpu.max", 1));
    apply(ReadNumber(group / "cpu.cfs_quota_us"), ReadNumber(group / "cpu.cfs_period_us"));
  }
  return static_cast<int>(std::max<int64_t>(usable, 1));
}

}  // namespace commreplay
