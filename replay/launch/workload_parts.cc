#include "replay/launch/workload_parts.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <span>
#include <utility>

namespace commreplay {

std::vector<Workload> SplitByProgram(const Workload& workload) {
  std::vector<Workload> parts(1, workload);
  std::map<const Program*, size_t> part_of;
  for (RankTrace& trace : std::exchange(parts.front().ranks, {})) {
    const auto [entry, is_new] = part_of.try_emplace(trace.program.get(), parts.size());
    if (is_new) parts.emplace_back();
    parts[entry->second].ranks.push_back(std::move(trace));
  }
  return parts;
}

Workload JoinParts(std::vector<Workload> parts) {
  Workload whole = std::move(parts.at(0));
  for (Workload& part : std::span(parts).subspan(1))
    std::ranges::move(part.ranks, std::back_inserter(whole.ranks));
  std::ranges::sort(whole.ranks, {}, &RankTrace::rank);
  return whole;
}

}  // namespace commreplay
