#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_SETTINGS_FILES_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_SETTINGS_FILES_H_

#include <array>
#include <filesystem>
#include <functional>
#include <string>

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

// The comments that open a file of what `confirmation` has shown to beat the default.
std::string HeadingOfFile(const TunedLibrary& library, const Confirmation& confirmation);

// Recommends the winner's settings, in each form that a library or a shell reads.
void AddRecommendation(const TuningTarget& target, const Confirmation& winner, Tuning& tuning);

struct TunerPlugin {
  std::filesystem::path library;
  // Writes a file of rules where the ranks can read it, and returns its absolute path.
  std::function<absl::StatusOr<std::filesystem::path>(const std::string& text)> store_rules;
};

// In the lib folder beside this program's bin, as built and as installed. Empty if it is not there.
std::filesystem::path FindTunerPlugin();

// Adds a rule for each size, kind and shape of group at which the search saw another algorithm or
// protocol clearly beat the default's choice, and tries the rules in the plugin. Only points that
// set nothing but NCCL_ALGO and NCCL_PROTO are evidence, since any other setting could be the
// cause.
absl::Status AddSizeRules(const TunedLibrary& library, const TunerPlugin& plugin,
                          const ConfirmOptions& options, Trials& trials, Tuning& tuning);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_SETTINGS_FILES_H_
