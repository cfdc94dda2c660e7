#include "replay/result/run_analysis.h"

#include "fmt/ranges.h"
#include "trace_schema/model/text.h"

namespace commreplay {

std::optional<double> StepBreakdown::TransferUs() const {
  std::optional<double> total;
  for (const DimensionInStep& dimension : dimensions) {
    if (dimension.transfer_us) total = total.value_or(0) + *dimension.transfer_us;
  }
  return total;
}

std::string KnownMachine::Describe() const {
  if (!network_gbit) return name;
  return fmt::format("{}, with a network of {:g} Gbit/s for each GPU", name, *network_gbit);
}

KnownHosts HostsByRank(std::span<const std::string> hosts) {
  KnownHosts known;
  for (int64_t rank = 0; rank < std::ssize(hosts); ++rank) {
    if (!hosts[rank].empty()) known[rank] = hosts[rank];
  }
  return known;
}

std::string_view Name(SlowPart::Sort sort) {
  return WordFor(sort, {"host", "rank", "link", "undecided"});
}

std::string SlowPart::Describe(std::string_view group) const {
  constexpr size_t kMostHosts = 4;
  const std::span named = std::span(hosts).first(std::min(hosts.size(), kMostHosts));
  const std::string names =
      fmt::format("{}{}", fmt::join(named, hosts.size() == 2 ? " and " : ", "),
                  named.size() < hosts.size() ? " and others" : "");
  const std::string on = hosts.empty() ? "" : " on " + names;
  const std::string evidence =
      fmt::format("{} {:.2f} times as long as {} like", groups == 1 ? "takes" : "take", ratio,
                  groups == 1 ? "its" : "their");
  switch (sort) {
    case Sort::kHost:
      return fmt::format("Host {} is slow: {} with it {}.", names, Counted(groups, group),
                         evidence);
    case Sort::kRank:
      return fmt::format("The GPU or adapter of {}{} is slow: {} with it {}.", FormatRanks(ranks),
                         on, Counted(groups, group), evidence);
    case Sort::kLink:
      return fmt::format("The link between {} is slow: {} across it {}.", names,
                         Counted(groups, group), evidence);
    case Sort::kUndecided:
      break;
  }
  return fmt::format("Something among {}{} is slow, and nothing shows which: {} there {}.",
                     FormatRanks(ranks), on, Counted(groups, group), evidence);
}

}  // namespace commreplay
