#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_PARSING_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_PARSING_H_

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/experiment/trials/variant.h"

namespace commreplay {

// `text` is "default", "library=PATH", "register=HOW" or "NAME=VALUE". The name is left alone. A
// second value for the same thing is refused.
absl::Status AddToVariant(const std::string& text, Variant& variant);

// What it sets, as AddToVariant takes it and without secrets; or just "default".
std::vector<std::string> ShownSettings(const Variant& variant);

// The same, with spaces between.
std::string DefaultName(const Variant& variant);

// The named variants of a TOML file, in its order. See docs/experiments.md.
absl::StatusOr<std::vector<Variant>> ReadVariantsFile(const std::filesystem::path& path);

// `value`, unless the variable's name suggests a secret.
std::string ShownValue(const std::string& name, const std::string& value);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_PARSING_H_
