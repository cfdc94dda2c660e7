#include "replay/report/environment_json.h"

#include "replay/analysis/option_words.h"

namespace commreplay {
namespace {

Json BackendToJson(const std::optional<BackendInfo>& backend) {
  if (!backend) return nullptr;
  return {
      {"name", backend->name},
      {"library_path", backend->library_path},
      {"library_version", backend->library_version},
      {"device", backend->device},
      {"driver_version", backend->driver_version},
      {"is_double", backend->is_double},
      {"timing_floor_us", backend->timing_floor ? Json(ToMicros(*backend->timing_floor)) : Json()},
      {"call_timer", TextOrNull(backend->call_timer)},
      {"bus_id", TextOrNull(backend->bus_id)},
      {"bound_cores", TextOrNull(backend->bound_cores)},
      {"network", TextOrNull(backend->network)}};
}

Json SettingToJson(const Setting& setting) {
  return {{"name", setting.name},
          {"requested", setting.requested},
          {"effective", OrNull(setting.effective)},
          {"source", setting.source},
          {"confirmed", setting.confirmed}};
}

}  // namespace

Json ToJson(const RankEnvironment& environment) {
  return {{"host", environment.host},
          {"host_cores", environment.host_cores},
          {"host_ranks", environment.host_ranks},
          {"device_backend", BackendToJson(environment.device_backend)},
          {"host_backend", BackendToJson(environment.host_backend)},
          {"variables", environment.variables},
          {"settings", ListOf(environment.settings, SettingToJson)}};
}

Json ToJson(const RunOptions& options) {
  const GpuOptions& gpu = options.gpu;
  return {{"warmup", options.warmup},
          {"iterations", options.iterations},
          {"library", TextOrNull(gpu.library)},
          {"register", Name(gpu.registration)},
          {"cuda_graph", gpu.cuda_graph},
          {"stream_priority", Name(gpu.priority)},
          {"gaps", Name(gpu.gap_work)},
          {"call_timing", Name(gpu.call_timing)},
          {"bind", gpu.bind ? "gpu" : "none"},
          {"comm", ListOf(gpu.communicator_settings, [](const CommunicatorSetting& setting) {
             return Json{{"group", TextOrNull(setting.group)},
                         {"field", setting.field},
                         {"value", setting.value}};
           })}};
}

Json ToJson(const std::vector<AlgorithmChoice>& choices) {
  if (choices.empty()) return nullptr;
  return ListOf(choices, [](const AlgorithmChoice& choice) {
    return Json{{"algorithm", choice.algorithm},
                {"protocol", choice.protocol},
                {"channels", OrNull(choice.channels)}};
  });
}

}  // namespace commreplay
