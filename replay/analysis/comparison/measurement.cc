#include "replay/analysis/comparison/measurement.h"

#include <algorithm>
#include <set>
#include <utility>

#include "fmt/format.h"
#include "replay/analysis/comparison/environment.h"
#include "replay/analysis/result.h"
#include "replay/analysis/statistics.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

struct CallsOfClass {
  int32_t group = 0;
  int64_t count = 0;
  // Empty if calls were not timed.
  std::vector<double> samples_us;
  std::set<AlgorithmChoice> choices;
};

std::map<ClassId, CallsOfClass> CallsByClass(const Result& result) {
  std::map<ClassId, CallsOfClass> by_class;
  for (const CallResult& call : result.calls) {
    const CallClass& call_class = call.call_class;
    const Group& group = result.groups[call_class.group];
    CallsOfClass& calls =
        by_class[{group.name, group.members.front(), call_class.kind, call_class.size}];
    calls.group = call_class.group;
    ++calls.count;
    calls.choices.insert(call.choices.begin(), call.choices.end());
    AddEach(call.transfer_samples_us, calls.samples_us);
  }
  return by_class;
}

int32_t HostsOf(const Group& group, const Result& result) {
  std::set<std::string_view> hosts;
  for (const GlobalRank member : group.members) {
    hosts.insert(result.ranks[member.value()].environment.host);
  }
  return static_cast<int32_t>(hosts.size());
}

// Null if no rank made a call.
const BackendInfo* MainBackendOf(const Result& result) {
  for (const auto fabric : {&RankEnvironment::device_backend, &RankEnvironment::host_backend}) {
    for (const RankResult& rank : result.ranks) {
      if (const std::optional<BackendInfo>& backend = rank.environment.*fabric) return &*backend;
    }
  }
  return nullptr;
}

}  // namespace

Measurement MeasurementOf(const Result& result) {
  Measurement measurement{.step_us = result.replayed.step_us.value_or(0),
                          .steps = std::max(1, static_cast<int32_t>(result.steps.size())),
                          .verified = result.verified,
                          .environment = EnvironmentOf(result),
                          .notes = result.notes};
  for (const Totals& iteration : result.iterations) {
    if (iteration.step_us) measurement.step_samples_us.push_back(*iteration.step_us);
  }
  std::vector<int32_t> hosts;
  for (const Group& group : result.groups) hosts.push_back(HostsOf(group, result));
  for (const auto& [id, calls] : CallsByClass(result)) {
    measurement.classes.push_back({.id = id,
                                   .group_size = result.groups[calls.group].size(),
                                   .group_hosts = hosts[calls.group],
                                   .count = calls.count,
                                   .transfer_us = Median(calls.samples_us),
                                   .choices = {calls.choices.begin(), calls.choices.end()}});
  }
  if (const BackendInfo* backend = MainBackendOf(result)) {
    measurement.backend = backend->name;
    measurement.library_path = backend->library_path;
    measurement.library_version = backend->library_version;
  }
  return measurement;
}

std::vector<std::vector<double>> ClassSamplesOf(const Result& result) {
  std::vector<std::vector<double>> samples;
  for (auto& [id, calls] : CallsByClass(result)) samples.push_back(std::move(calls.samples_us));
  return samples;
}

}  // namespace commreplay
