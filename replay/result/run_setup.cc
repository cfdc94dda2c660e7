#include "replay/result/run_setup.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <set>

#include "fmt/format.h"
#include "trace_schema/model/text.h"

namespace commreplay {

std::string_view Name(Fabric value) { return WordFor(value, {"device", "host"}); }
std::string_view Name(Registration value) { return WordFor(value, {"none", "local", "window"}); }
std::string_view Name(StreamPriority value) { return WordFor(value, {"normal", "high"}); }
std::string_view Name(GapWork value) { return WordFor(value, {"delay", "load"}); }
std::string_view Name(CallTiming value) {
  return WordFor(value, {"auto", "cupti", "events", "off"});
}

void MapFields(Codec& json, Group& group) {
  json("name", group.name);
  json("description", group.description);
  json("fabric", group.fabric);
  json("ranks", group.members);
  json.Require(!group.members.empty(), "ranks");
}

void MapFields(Codec& json, AlgorithmChoice& choice) {
  json("algorithm", choice.algorithm);
  json("protocol", choice.protocol);
  json("channels", choice.channels);
}

void MapFields(Codec& json, CommunicatorTransports& communicator) {
  json("group", communicator.group);
  json("ranks", communicator.ranks);
  json("hosts", communicator.hosts);
  json("nodes", communicator.nodes);
  json("nvlink_clique", communicator.nvlink_clique);
  json("within_hosts", communicator.within_hosts);
  json("between_hosts", communicator.between_hosts);
}

void MapFields(Codec& json, BackendInfo& backend) {
  json("name", backend.name);
  json("library_path", backend.library_path);
  json("library_version", backend.library_version);
  json("device", backend.device);
  json("driver_version", backend.driver_version);
  json("is_double", backend.is_double);
  std::optional<double> floor_us;
  if (backend.timing_floor) floor_us = ToMicros(*backend.timing_floor);
  MapTime(json, "timing_floor_us", floor_us);
  if (json.reading() && floor_us) backend.timing_floor = Nanos(std::llround(*floor_us * 1e3));
  json.NullIfEmpty("call_timer", backend.call_timer);
  json.NullIfEmpty("bus_id", backend.bus_id);
  json.NullIfEmpty("bound_cores", backend.bound_cores);
  json.NullIfEmpty("network", backend.network);
}

void MapFields(Codec& json, Setting& setting) {
  json("name", setting.name);
  json("requested", setting.requested);
  json("effective", setting.effective);
  json("source", setting.source);
  json("confirmed", setting.confirmed);
}

void MapFields(Codec& json, RankEnvironment& environment) {
  json("host", environment.host);
  json("host_cores", environment.host_cores);
  json("host_ranks", environment.host_ranks);
  json("device_backend", environment.device_backend);
  json("host_backend", environment.host_backend);
  json("variables", environment.variables);
  json("settings", environment.settings);
}

void MapFields(Codec& json, RunOptions& options) {
  GpuOptions& gpu = options.gpu;
  json("warmup", options.warmup);
  json("iterations", options.iterations);
  json.NullIfEmpty("library", gpu.library);
  json("register", gpu.registration);
  json("cuda_graph", gpu.cuda_graph);
  json("stream_priority", gpu.priority);
  json("gaps", gpu.gap_work);
  json("call_timing", gpu.call_timing);
  std::string bind = gpu.bind ? "gpu" : "none";
  json("bind", bind);
  json.Require(bind == "gpu" || bind == "none", "bind");
  if (json.reading()) gpu.bind = bind == "gpu";
  json("comm", gpu.communicator_settings, [](Codec& entry, CommunicatorSetting& setting) {
    entry.NullIfEmpty("group", setting.group);
    entry("field", setting.field);
    entry("value", setting.value);
  });
}

void MapTime(Codec& json, std::string_view key, double& micros) {
  json(key, micros);
  json.Require(IsPossibleTime(micros), key);
}

void MapTime(Codec& json, std::string_view key, std::optional<double>& micros) {
  json(key, micros);
  json.Require(IsPossibleTime(micros.value_or(0)), key);
}

void MapTime(Codec& json, std::string_view key, std::vector<double>& micros) {
  json(key, micros);
  json.Require(std::ranges::all_of(micros, IsPossibleTime), key);
}

void MapSize(Codec& json, std::string_view key, Bytes& size) {
  json(key, size);
  json.Require(size >= Bytes(0), key);
}

void MapInstant(Codec& json, std::string_view key, Nanos& time) {
  double micros = ToMicros(time);
  json(key, micros);
  const bool is_possible = IsPossibleTime(std::abs(micros));
  json.Require(is_possible, key);
  if (json.reading() && is_possible) time = Nanos(std::llround(micros * 1e3));
}

bool IsPossibleTime(double micros) {
  constexpr double kThirtyYears = 1e15;
  return micros >= 0 && micros <= kThirtyYears;
}

bool FitInWorld(const std::vector<Group>& groups, size_t world_size) {
  return std::ranges::all_of(groups, [&](const Group& group) {
    return std::ranges::all_of(group.members, [&](GlobalRank member) {
      return static_cast<size_t>(member.value()) < world_size;
    });
  });
}

RankEnvironments EnvironmentsOf(const std::vector<RankEnvironment>& ranks) {
  RankEnvironments environments;
  for (const RankEnvironment& rank : ranks) environments.push_back(&rank);
  return environments;
}

RankEnvironments EnvironmentsOf(const std::vector<RankTimings>& ranks) {
  RankEnvironments environments;
  for (const RankTimings& rank : ranks) environments.push_back(&rank.environment);
  return environments;
}

std::vector<std::string> HostsOf(const RankEnvironments& ranks) {
  std::vector<std::string> hosts;
  for (const RankEnvironment* rank : ranks) hosts.push_back(rank->host);
  return hosts;
}

std::string CommonDeviceOf(const RankEnvironments& ranks) {
  std::set<std::string> devices;
  for (const RankEnvironment* rank : ranks) {
    if (rank->device_backend) devices.insert(rank->device_backend->device);
  }
  return devices.size() == 1 ? *devices.begin() : "";
}

std::vector<const BackendInfo*> BackendsOf(const RankEnvironment& rank) {
  std::vector<const BackendInfo*> backends;
  if (rank.device_backend) backends.push_back(&*rank.device_backend);
  if (rank.host_backend) backends.push_back(&*rank.host_backend);
  return backends;
}

std::string PartialRun::Count() const {
  return fmt::format("{} of {}", finished, Counted(requested, "iteration"));
}

}  // namespace commreplay
