#ifndef COMMREPLAY_REPLAY_BACKENDS_SETTINGS_REQUESTS_H_
#define COMMREPLAY_REPLAY_BACKENDS_SETTINGS_REQUESTS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "replay/backends/settings/setting.h"

namespace commreplay {

// Values of Setting::source other than paths.
inline constexpr std::string_view kFromFlag = "--env";
inline constexpr std::string_view kFromEnvironment = "environment";

// The variables that a rank has, or would have.
struct RequestedVariables {
  std::map<std::string, std::string> values;
  // The names among them that --env gave.
  std::vector<std::string> from_flag;
};

// The contents of a file of settings.
struct SettingsFile {
  std::string path;
  std::string text;
};

// Whether a setting has to be the same on all ranks.
enum class Sharing : uint8_t {
  kMustMatch,  // Or ranks hang or exchange wrong data.
  kMayDiffer,
  kPerRank,  // It names something of the rank's or its host's own.
};

// Whether a variable's value is hidden even if a library reads it.
bool SuggestsSecret(std::string_view name);

// The variables that `wanted` accepts, by name and without secrets, none yet effective.
std::vector<Setting> SettingsAmong(const RequestedVariables& variables,
                                   const std::function<bool(std::string_view)>& wanted);

// The first of that name, which is the one that a library reads, or null.
const Setting* FindSetting(std::span<const Setting> settings, std::string_view name);

// Nothing unless `path` is a readable regular file of at most 1 MiB.
std::optional<SettingsFile> ReadSettingsFile(const std::string& path);

// The one of `known` that `word` is most likely a slip for, if any is close.
std::optional<std::string> NearestSpelling(std::string_view word,
                                           std::span<const std::string> known);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_SETTINGS_REQUESTS_H_
