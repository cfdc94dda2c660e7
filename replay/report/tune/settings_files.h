#ifndef COMMREPLAY_REPLAY_REPORT_TUNE_SETTINGS_FILES_H_
#define COMMREPLAY_REPLAY_REPORT_TUNE_SETTINGS_FILES_H_

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "replay/experiment/tune/tuning.h"

namespace commreplay {

inline constexpr std::string_view kNcclConfName = "nccl.conf";
inline constexpr std::string_view kMcaFileName = "mca-params.conf";
inline constexpr std::string_view kExportsName = "exports.sh";
inline constexpr std::string_view kRulesName = "tuner-rules.csv";
inline constexpr std::array kSettingsFileNames = {kNcclConfName, kMcaFileName, kExportsName,
                                                  kRulesName};

// How each of them starts.
inline constexpr std::string_view kSignature = "# From commreplay tune";

struct OutputFile {
  std::string_view name;
  std::string text;
  // For people: how a job takes it.
  std::string use;
};

// What is recommended, in each form that a library or a shell reads. None if nothing is.
std::vector<OutputFile> SettingsFiles(const Tuning& tuning);

std::string UnconfirmedRulesFile(std::span<const TunerRule> rules);

// What a job must do or know besides, to get the winner's gain. Whole sentences.
std::vector<std::string> Conditions(const Tuning& tuning);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TUNE_SETTINGS_FILES_H_
