#ifndef COMMREPLAY_REPLAY_ENGINE_RANK_SETTINGS_H_
#define COMMREPLAY_REPLAY_ENGINE_RANK_SETTINGS_H_

#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/settings/finding.h"
#include "replay/backends/settings/requests.h"
#include "replay/coordinator/control_plane.h"
#include "replay/os/environment.h"

namespace commreplay {

// Those of `environment` that steer the libraries, and those named in `requested`, each with its
// ShownValue.
Variables SelectRecordedVariables(const Variables& environment,
                                  std::span<const std::string> requested);

// A library's warning may quote a variable, and results store those warnings.
void RedactWarnings(const RequestedVariables& variables, std::vector<std::string>& warnings);

// What is compared of one rank.
struct SharedSettings {
  std::string host;
  // Those that have an effect and are not per rank by nature.
  std::map<std::string, std::string> values;
};

SharedSettings SelectSharedSettings(std::string host, std::span<const Setting> settings);

// One finding for each setting that differs. `ranks` is indexed by rank.
std::vector<SettingFinding> FindRankDifferences(std::span<const SharedSettings> ranks);

// All ranks call it together, and rank 0 gets the findings. Where there are none, only a digest is
// exchanged.
absl::StatusOr<std::vector<SettingFinding>> CompareRankSettings(std::span<const Setting> settings,
                                                                std::string host,
                                                                ControlPlane& world);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_RANK_SETTINGS_H_
