#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_TOML_FILE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_TOML_FILE_H_

#include <filesystem>

#include "absl/status/statusor.h"
#include "toml++/toml.h"

namespace commreplay {

// In UTF-8 or UTF-16, of at most 1 MiB. Errors name the file and the line. The header is heavy.
absl::StatusOr<toml::table> ReadTomlFile(const std::filesystem::path& path);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_TOML_FILE_H_
