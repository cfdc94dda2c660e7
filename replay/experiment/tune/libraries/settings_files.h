#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_SETTINGS_FILES_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_SETTINGS_FILES_H_

#include <array>
#include <filesystem>
#include <span>
#include <string>

#include "replay/backends/nccl/tuner_rules/tuner_rules.h"
#include "replay/experiment/tune/libraries/target.h"

namespace commreplay {

inline constexpr std::string_view kNcclConfName = "nccl.conf";
inline constexpr std::string_view kMcaFileName = "mca-params.conf";
inline constexpr std::string_view kExportsName = "exports.sh";
inline constexpr std::string_view kRulesName = "tuner-rules.csv";
inline constexpr std::array kSettingsFileNames = {kNcclConfName, kMcaFileName, kExportsName,
                                                  kRulesName};

// How each of them starts.
inline constexpr std::string_view kSignature = "# From commreplay tune";

// Recommends the winner's settings, in each form that a library or a shell reads. `rules` are those
// of the file that it names for the tuner plugin, if it does.
void AddRecommendation(const TuningTarget& target, const Confirmation& winner,
                       std::span<const TunerRule> rules, Tuning& tuning);

// In the lib folder beside this program's bin, as built and as installed. Empty if it is not there.
std::filesystem::path FindTunerPlugin();

Variant WithTuner(Variant variant, const std::filesystem::path& plugin,
                  const std::filesystem::path& rules);

// False for a setting that NCCL disregards once a tuner is loaded.
bool GoesWithTuner(const Variant& variant);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_SETTINGS_FILES_H_
