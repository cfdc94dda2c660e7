#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_GIVEN_SPACE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_GIVEN_SPACE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "replay/experiment/tune/space.h"

// The factors that a user names. Both functions add to `factors`.

namespace commreplay {

inline constexpr size_t kMostFactors = 32;
inline constexpr size_t kMostLevels = 64;

// From "NAME=A,B,C", where "\," is a comma within a value.
absl::Status AddVariedSetting(const std::string& text, std::vector<Factor>& factors);

// From TOML whose keys are names, each with a list of values or of tables of settings.
absl::Status AddSpaceFile(const std::string& path, std::vector<Factor>& factors);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_GIVEN_SPACE_H_
