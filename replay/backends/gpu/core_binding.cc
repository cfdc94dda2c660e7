#include "replay/backends/gpu/core_binding.h"

#include <sched.h>

#include <fstream>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace commreplay {
namespace {

bool KeepTo(const CoreSet& cores) {
  std::vector<cpu_set_t> mask(cores.size() / CPU_SETSIZE);
  const size_t mask_bytes = mask.size() * sizeof(cpu_set_t);
  for (size_t core = 0; core < cores.size(); ++core) {
    if (cores[core]) CPU_SET_S(core, mask_bytes, mask.data());
  }
  return sched_setaffinity(0, mask_bytes, mask.data()) == 0;
}

}  // namespace

std::optional<CoreSet> CoresNear(std::string_view bus_id, const std::filesystem::path& root) {
  // Drivers give the id in capitals.
  const std::string device = absl::AsciiStrToLower(std::string(bus_id));
  std::string list;
  if (!(std::ifstream(root / "sys/bus/pci/devices" / device / "local_cpulist") >> list))
    return std::nullopt;
  CoreSet cores;
  for (const auto range : absl::StrSplit(list, ',')) {
    const std::vector<std::string> ends = absl::StrSplit(range, '-');
    size_t first = 0;
    size_t last = 0;
    if (!absl::SimpleAtoi(ends.front(), &first) || !absl::SimpleAtoi(ends.back(), &last) ||
        last >= cores.size()) {
      return std::nullopt;
    }
    for (size_t core = first; core <= last; ++core) cores.set(core);
  }
  return cores;
}

std::string FormatCores(const CoreSet& cores) {
  std::string text;
  for (size_t first = 0; first < cores.size(); ++first) {
    if (!cores[first]) continue;
    size_t last = first;
    while (last + 1 < cores.size() && cores[last + 1]) ++last;
    text += (text.empty() ? "" : ",") + std::to_string(first);
    if (last > first) text += "-" + std::to_string(last);
    first = last;
  }
  return text;
}

CoreBinding BindNear(std::string_view bus_id, const std::filesystem::path& root) {
  const std::optional<CoreSet> near = CoresNear(bus_id, root);
  if (!near) return {};
  const CoreSet allowed = AllowedCores();
  const CoreSet both = *near & allowed;
  if (both.none()) return {.far = true};
  if (both == allowed || !KeepTo(both)) return {};
  return {.cores = FormatCores(both)};
}

}  // namespace commreplay
