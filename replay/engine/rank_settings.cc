#include "replay/engine/rank_settings.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string_view>

#include "absl/strings/ascii.h"
#include "fmt/ranges.h"
#include "replay/backends/registry/registry.h"
#include "replay/backends/settings/requests.h"
#include "replay/backends/settings/secrets.h"
#include "trace_schema/io/wire.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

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
  return {.code = NoteCode::kSettingDiffers,
          .fatal = unsafe,
          .name = Printable(name),
          .message = Printable(fmt::format("{} differs between ranks{}: {}", name,
                                           unsafe ? ", which can hang them or corrupt data" : "",
                                           Abridged(std::move(parts), ", "))),
          .remedy = Printable(fmt::format(
              "{}give all ranks one value with --env {}=VALUE, or mend the hosts' environments "
              "and files",
              unsafe ? "" : "unless that is meant, ", name))};
}

// The network libraries that any back end may run on.
constexpr auto kNetworkPrefixes =
    std::to_array<std::string_view>({"UCX_", "UCC_", "FI_", "HCOLL_", "SHARP_COLL_", "PSM2_"});

bool IsRecorded(const std::string& name) {
  const auto starts = [&](std::string_view prefix) { return name.starts_with(prefix); };
  return std::ranges::any_of(kNetworkPrefixes, starts) ||
         std::ranges::any_of(BackendTypes(), [&](const BackendType* type) {
           const BackendTraits& traits = type->traits();
           return std::ranges::any_of(traits.variable_prefixes, starts) &&
                  name != traits.launcher_variable;
         });
}

}  // namespace

CR_WIRE_FIELDS(SharedSettings, host, values)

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

absl::StatusOr<std::vector<SettingFinding>> CompareRankSettings(std::span<const Setting> settings,
                                                                std::string host,
                                                                ControlPlane& world) {
  const SharedSettings own = SelectSharedSettings(std::move(host), settings);
  // Unlike Abseil's, this hash is the same in every process.
  const auto digest = static_cast<int64_t>(std::hash<std::string>()(Encode(own.values)));
  std::array<int64_t, 2> extremes = {digest, ~digest};
  CR_RETURN_IF_ERROR(world.Max(extremes));
  if (extremes[0] == ~extremes[1]) return std::vector<SettingFinding>();

  std::vector<std::string> received;
  CR_RETURN_IF_ERROR(
      world.Gather(Encode(own), [&](std::string_view bytes) { received.emplace_back(bytes); }));
  std::vector<SharedSettings> ranks;
  for (const std::string& bytes : received) {
    CR_ASSIGN_OR_RETURN(ranks.emplace_back(), Decode<SharedSettings>(bytes));
  }
  return FindRankDifferences(ranks);
}

Variables SelectRecordedVariables(const Variables& environment,
                                  std::span<const std::string> requested) {
  Variables recorded;
  for (const auto& [name, value] : environment) {
    if (IsRecorded(name) || std::ranges::count(requested, name) > 0) {
      recorded.emplace(name, ShownValue(name, value));
    }
  }
  return recorded;
}

void RedactWarnings(const RequestedVariables& variables, std::vector<std::string>& warnings) {
  Redactor redactor;
  for (const auto& [name, value] : variables.values) {
    if (std::ranges::count(variables.from_flag, name) > 0) {
      redactor.AddVariable(name, value);
    } else {
      redactor.AddInheritedVariable(name, value);
    }
  }
  for (std::string& warning : warnings) warning = redactor.Redacted(warning);
}

}  // namespace commreplay
