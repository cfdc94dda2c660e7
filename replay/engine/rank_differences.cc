#include "replay/engine/rank_differences.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "fmt/ranges.h"
#include "replay/backends/nccl/settings/nccl_variables.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

// How many values, and how many hosts of each, a message names.
constexpr size_t kMostListed = 4;

struct Holders {
  std::optional<std::string> value;
  std::vector<GlobalRank> ranks;
  std::set<std::string> hosts;
};

std::string Abridged(std::vector<std::string> items, std::string_view separator) {
  if (const size_t count = items.size(); count > kMostListed) {
    items.resize(kMostListed);
    items.push_back(fmt::format("and {} more", count - kMostListed));
  }
  return fmt::format("{}", fmt::join(items, separator));
}

// The rarest value comes first, as the likely mistake.
std::vector<Holders> GroupByValue(const std::string& name, std::span<const SharedSettings> ranks) {
  // NCCL compares the words of such settings without regard to case.
  const bool any_case = SharingOf(name) == Sharing::kMustMatch;
  std::map<std::optional<std::string>, Holders> by_value;
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    std::optional<std::string> value;
    if (const auto found = ranks[rank].values.find(name); found != ranks[rank].values.end()) {
      value = found->second;
    }
    Holders& holders = by_value[value && any_case ? absl::AsciiStrToLower(*value) : value];
    holders.value = value;
    holders.ranks.emplace_back(rank);
    holders.hosts.insert(ranks[rank].host);
  }
  std::vector<Holders> groups;
  groups.reserve(by_value.size());
  for (auto& entry : by_value) groups.push_back(std::move(entry.second));
  std::ranges::sort(groups, {}, [](const Holders& holders) {
    return std::pair(holders.ranks.size(), holders.ranks.front());
  });
  return groups;
}

SettingFinding DescribeDifference(const std::string& name, const std::vector<Holders>& groups) {
  std::vector<std::string> parts;
  parts.reserve(groups.size());
  for (const Holders& holders : groups) {
    parts.push_back(fmt::format(
        "{} on {} ({})", holders.value ? "\"" + *holders.value + "\"" : "not in effect",
        FormatRanks(holders.ranks), Abridged({holders.hosts.begin(), holders.hosts.end()}, ", ")));
  }
  const bool unsafe = SharingOf(name) == Sharing::kMustMatch;
  return {.code = NoteCode::kSettingDiffers, .fatal = unsafe,
          .name = Printable(name),
          .message = Printable(fmt::format("{} differs between ranks{}: {}", name,
                                           unsafe ? ", which can hang them or corrupt data" : "",
                                           Abridged(std::move(parts), ", "))),
          .remedy = Printable(fmt::format(
              "{}give all ranks one value with --env {}=VALUE, or mend the hosts' environments "
              "and files",
              unsafe ? "" : "unless that is meant, ", name))};
}

// No name or value holds a NUL.
std::string Encode(const SharedSettings& settings) {
  std::string bytes = settings.host;
  for (const auto& [name, value] : settings.values) bytes += '\0' + name + '\0' + value;
  return bytes;
}

SharedSettings Decode(const std::string& bytes) {
  const std::vector<std::string> fields = absl::StrSplit(bytes, '\0');
  SharedSettings settings = {.host = fields.front()};
  for (size_t i = 1; i + 1 < fields.size(); i += 2) settings.values[fields[i]] = fields[i + 1];
  return settings;
}

}  // namespace

Sharing SharingOf(const std::string& name) {
  if (const NcclVariable* variable = FindNcclVariable(name)) return variable->sharing;
  constexpr auto kOwnThings = std::to_array<const char*>(
      {"_if_include", "_if_exclude", "_devices", "_verbose", "_port_", "_directory", "_IFNAME",
       "_DEV", "_BINDINGS", "_FILE", "_DIR", "mpi_yield_when_idle", "btl_vader_", "btl_sm_"});
  const auto in_name = [&](const char* part) { return absl::StrContains(name, part); };
  if (std::ranges::any_of(kOwnThings, in_name)) return Sharing::kPerRank;
  const bool steers_collectives =
      name.starts_with("OMPI_MCA_coll_") &&
      std::ranges::any_of(std::array{"_algorithm", "_use_dynamic_rules", "_priority", "_enable"},
                          in_name);
  return steers_collectives || name == "OMPI_MCA_coll" ? Sharing::kMustMatch : Sharing::kMayDiffer;
}

SharedSettings SelectSharedSettings(std::string host, std::span<const Setting> settings) {
  SharedSettings shared = {.host = std::move(host)};
  for (const Setting& setting : settings) {
    if (setting.effective && SharingOf(setting.name) != Sharing::kPerRank) {
      shared.values.emplace(setting.name, *setting.effective);
    }
  }
  return shared;
}

std::vector<SettingFinding> FindRankDifferences(std::span<const SharedSettings> ranks) {
  std::set<std::string> names;
  for (const SharedSettings& rank : ranks) {
    if (rank.values == ranks.front().values) continue;
    for (const auto& entry : rank.values) names.insert(entry.first);
    for (const auto& entry : ranks.front().values) names.insert(entry.first);
  }
  std::vector<SettingFinding> findings;
  for (const std::string& name : names) {
    const std::vector<Holders> groups = GroupByValue(name, ranks);
    if (groups.size() > 1) findings.push_back(DescribeDifference(name, groups));
  }
  return findings;
}

absl::StatusOr<std::vector<SettingFinding>> CompareAcrossRanks(const SharedSettings& own,
                                                               Coordinator& coordinator) {
  std::vector<std::string> to_each(coordinator.world_size());
  to_each.front() = Encode(own);
  CR_ASSIGN_OR_RETURN(const std::vector<std::string> received, coordinator.Exchange(to_each));
  std::vector<SharedSettings> ranks;
  if (coordinator.rank() == GlobalRank(0)) {
    std::ranges::transform(received, std::back_inserter(ranks), Decode);
  }
  return FindRankDifferences(ranks);
}

}  // namespace commreplay
