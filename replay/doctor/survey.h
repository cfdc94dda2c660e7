#ifndef COMMREPLAY_REPLAY_DOCTOR_SURVEY_H_
#define COMMREPLAY_REPLAY_DOCTOR_SURVEY_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/gpu_options.h"
#include "replay/backends/settings/finding.h"
#include "replay/backends/settings/setting.h"
#include "replay/launch/library_probe.h"
#include "replay/launch/network/host_network.h"
#include "trace_schema/model/units.h"

namespace commreplay {

// In the order of the report.
enum class Topic : uint8_t {
  kHosts,
  kDriver,
  kGpus,
  kNccl,
  kPlugins,
  kMpi,
  kNetwork,
  kSettings,
  kExchange,
  kTransport,
  kLinks
};

// A warning limits or may mislead a replay; a problem stops one, or makes it much slower.
enum class Health : uint8_t { kOk, kWarning, kProblem };

struct Finding {
  Topic topic = Topic::kHosts;
  Health health = Health::kOk;
  // It may have several lines. An error of the engine brings its remedy along in here.
  std::string text;
  std::string remedy;
  // Those of which it is true. Empty for all.
  std::vector<GlobalRank> ranks;
  // For a setting: those of the note that a replay makes of it.
  std::optional<NoteCode> code;
  std::string subject;
};

using Findings = std::vector<Finding>;

inline Finding ToFinding(const SettingFinding& found) {
  return {.topic = Topic::kSettings,
          .health = found.fatal ? Health::kProblem : Health::kWarning,
          .text = found.message,
          .remedy = found.remedy,
          .code = found.code,
          .subject = found.name};
}

// What one rank finds out by itself, without MPI.
struct Survey {
  GlobalRank rank;
  // As its launcher says.
  std::optional<int32_t> world_size;
  HostNetwork network;
  // The back end for its GPUs.
  BackendChoice backend = BackendChoice::kAuto;
  // Those that it can use.
  int32_t gpus = 0;
  std::optional<LoadedLibrary> nccl;
  std::vector<Setting> settings;
  Findings findings;

  bool was_heard() const { return !network.host.empty(); }
};

// Surveys every rank that `launch.launcher` starts; without one, this host. Each survey runs in a
// worker without MPI, since the driver, NCCL or a plugin may crash or hang. The worker command
// calls SurveyMain. A launcher decides the number of ranks unless `world_size` does. At least one
// of the surveys was heard.
absl::StatusOr<std::vector<Survey>> LaunchSurveys(const RunOptions& run,
                                                  const LaunchOptions& launch,
                                                  std::optional<int> world_size);

// The whole life of a worker that LaunchSurveys started.
absl::Status SurveyMain(const std::string& launch_folder);

// Opens the driver and this rank's GPU as a replay would. The host has a GPU for `survey.backend`.
void CheckGpu(int local_rank, Survey& survey);

// Loads the net, tuner and profiler plugins that NCCL would under `settings`, and says which
// interfaces they export and whether the library at `nccl_path` knows those. None is started.
Findings CheckPlugins(std::span<const Setting> settings, const std::string& nccl_path,
                      GpuVendor vendor);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_DOCTOR_SURVEY_H_
