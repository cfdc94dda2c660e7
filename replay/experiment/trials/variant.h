#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_H_

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/result/experiment/trial.h"

namespace commreplay {

// `text` is "default", "library=PATH", "register=HOW" or "NAME=VALUE". The name is left alone. A
// second value for the same thing is refused.
absl::Status AddToVariant(const std::string& text, Variant& variant);

// The named variants of a TOML file, in its order.
absl::StatusOr<std::vector<Variant>> ReadVariantsFile(const std::filesystem::path& path);

// All that a variant sets, without its name. It has no secrets, since a digest would give away a
// short one.
std::string DefinitionOf(const Variant& variant);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_H_
