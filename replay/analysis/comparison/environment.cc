#include "replay/analysis/comparison/environment.h"

#include <set>
#include <string_view>

#include "fmt/format.h"
#include "fmt/ranges.h"
#include "replay/analysis/option_words.h"
#include "replay/analysis/result.h"

namespace commreplay {
namespace {

void AddBackend(const BackendInfo& backend, const std::string& prefix, NamedValues& values) {
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) values[prefix + name] = value;
  };
  add("backend", backend.name);
  add(environment_name::kLibrary, backend.library_path);
  add(environment_name::kLibraryVersion, backend.library_version);
  add("device", backend.device);
  add("driver", backend.driver_version);
  add("network", backend.network);
  // MPI has only one.
  if (backend.name != "mpi") add("call timer", backend.call_timer);
  if (backend.is_double) add("test doubles", "yes");
}

NamedValues ValuesOf(const RankEnvironment& rank) {
  NamedValues values = rank.variables;
  for (const Setting& setting : rank.settings) {
    if (setting.effective) continue;
    const auto variable = rank.variables.find(setting.name);
    values[setting.name] =
        (variable == rank.variables.end() ? setting.requested : variable->second) + " (no effect)";
  }
  // A name comes once for each source, and those that were overridden have no effect.
  for (const Setting& setting : rank.settings) {
    if (setting.effective) values[setting.name] = *setting.effective;
  }
  values["hosts"] = rank.host;
  values["cores per host"] = std::to_string(rank.host_cores);
  values["ranks per host"] = std::to_string(rank.host_ranks);
  if (rank.device_backend) AddBackend(*rank.device_backend, "", values);
  if (!rank.host_backend) return values;
  if (!rank.device_backend) {
    AddBackend(*rank.host_backend, "", values);
  } else if (rank.host_backend->library_path != rank.device_backend->library_path) {
    AddBackend(*rank.host_backend, environment_name::kOfHostGroups, values);
  }
  return values;
}

NamedValues ValuesOf(const RunOptions& options) {
  const GpuOptions& gpu = options.gpu;
  NamedValues values = {{"warmup", std::to_string(options.warmup)},
                        {"iterations", std::to_string(options.iterations)},
                        {"register", std::string(Name(gpu.registration))},
                        {"cuda_graph", gpu.cuda_graph ? "true" : "false"},
                        {"stream_priority", std::string(Name(gpu.priority))},
                        {"gaps", std::string(Name(gpu.gap_work))},
                        {"call_timing", std::string(Name(gpu.call_timing))},
                        {"bind", gpu.bind ? "gpu" : "none"}};
  for (const CommunicatorSetting& setting : gpu.communicator_settings) {
    values[NameOfCommunicatorSetting(setting.group, setting.field)] = setting.value;
  }
  return values;
}

}  // namespace

std::string NameOfCommunicatorSetting(const std::string& group, const std::string& field) {
  return "comm " + (group.empty() ? field : group + ":" + field);
}

NamedValues EnvironmentOf(const Result& result) {
  std::vector<NamedValues> of_ranks;
  for (const RankResult& rank : result.ranks) of_ranks.push_back(ValuesOf(rank.environment));
  std::vector<const NamedValues*> sets;
  for (const NamedValues& of_rank : of_ranks) sets.push_back(&of_rank);
  NamedValues values = Merged(sets);
  values.merge(ValuesOf(result.options));
  values[environment_name::kPace] = Name(result.pace);
  return values;
}

NamedValues Merged(std::span<const NamedValues* const> sets) {
  struct Seen {
    std::set<std::string_view> values;
    size_t times = 0;
  };
  std::map<std::string_view, Seen> by_name;
  for (const NamedValues* set : sets) {
    for (const auto& [name, value] : *set) {
      Seen& seen = by_name[name];
      seen.values.insert(value);
      ++seen.times;
    }
  }
  NamedValues merged;
  for (const auto& [name, seen] : by_name) {
    // Values have commas of their own.
    merged.emplace(name, fmt::format("{}{}", fmt::join(seen.values, " | "),
                                     seen.times < sets.size() ? " | (unset)" : ""));
  }
  return merged;
}

std::vector<EnvironmentChange> Differences(const NamedValues& baseline,
                                           const NamedValues& candidate) {
  std::map<std::string, EnvironmentChange> by_name;
  for (const auto& [name, value] : baseline) by_name[name].baseline = value;
  for (const auto& [name, value] : candidate) by_name[name].candidate = value;
  std::vector<EnvironmentChange> changes;
  for (const auto& [name, both] : by_name) {
    if (both.baseline != both.candidate) changes.push_back({name, both.baseline, both.candidate});
  }
  return changes;
}

}  // namespace commreplay
