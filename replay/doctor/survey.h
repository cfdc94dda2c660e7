#ifndef COMMREPLAY_REPLAY_DOCTOR_SURVEY_H_
#define COMMREPLAY_REPLAY_DOCTOR_SURVEY_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "replay/doctor/finding.h"
#include "replay/launch/messages.h"
#include "replay/launch/network/host_network.h"

namespace commreplay {

struct LoadedLibrary {
  std::string path;
  std::string version;
};

// What one rank finds out by itself, without MPI.
struct Survey {
  GlobalRank rank;
  // As its launcher says.
  std::optional<int32_t> world_size;
  HostNetwork network;
  GpuVendor vendor = GpuVendor::kNvidia;
  // Those that it can use.
  int32_t gpus = 0;
  std::optional<LoadedLibrary> nccl;
  std::vector<Setting> settings;
  Findings findings;

  bool was_heard() const { return !network.host.empty(); }
};

// Loads the driver, NCCL and plugins, any of which may crash or hang, so it belongs in a process of
// its own. Before each check, `save` gets the survey as it should read if that check never ends.
void SurveyThisRank(const JobSettings& job, const std::function<void(const Survey&)>& save);

std::string Encode(const Survey& survey);
absl::StatusOr<Survey> DecodeSurvey(std::string_view bytes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_DOCTOR_SURVEY_H_
