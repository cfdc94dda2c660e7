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

// What it sets, as AddToVariant takes it, with spaces between; or "default".
std::string DefaultName(const Variant& variant);

// The named variants of a TOML file, in its order. See docs/experiments.md.
absl::StatusOr<std::vector<Variant>> ReadVariantsFile(const std::filesystem::path& path);

// The text of a TOML file in UTF-8, however it was saved.
absl::StatusOr<std::string> ReadTomlText(const std::filesystem::path& path);

// "none", "local" or "window".
std::string_view Name(Registration registration);

// `value`, unless the variable's name suggests a secret.
std::string ShownValue(const std::string& name, const std::string& value);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_PARSING_H_
