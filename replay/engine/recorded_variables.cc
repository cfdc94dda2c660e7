#include "replay/engine/recorded_variables.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "replay/backends/registry/registry.h"
#include "replay/backends/settings/requests.h"

namespace commreplay {
namespace {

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

std::map<std::string, std::string> ReadEnvironment() {
  std::map<std::string, std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    if (const size_t equals = text.find('='); equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

std::map<std::string, std::string> SelectRecordedVariables(
    const std::map<std::string, std::string>& environment, std::span<const std::string> requested) {
  std::map<std::string, std::string> recorded;
  for (const auto& variable : environment) {
    const std::string& name = variable.first;
    if ((IsRecorded(name) || std::ranges::count(requested, name) > 0) && !SuggestsSecret(name)) {
      recorded.insert(variable);
    }
  }
  return recorded;
}

}  // namespace commreplay
