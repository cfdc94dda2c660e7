#include "replay/result/command_line.h"

#include <algorithm>
#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "replay/backends/settings/launcher_arguments.h"
#include "replay/backends/settings/requests.h"

namespace commreplay {
namespace {

constexpr std::string_view kLauncherFlag = "--launcher";
constexpr std::string_view kVaryFlag = "--vary";

bool SetsVariable(std::string_view flag) {
  return flag == "--env" || flag == "--baseline" || flag == "--candidate" || flag == kVaryFlag;
}

// Variants set these in the form of variables.
bool IsOwnSetting(std::string_view name) { return name == "library" || name == "register"; }

struct FlagValue {
  // The flag that the word starts with or follows, if any.
  std::string flag;
  // "--env=", if the flag is in the same word.
  std::string start;
  std::string value;
};

std::vector<FlagValue> FlagValuesOf(std::span<const std::string> words) {
  std::vector<FlagValue> values;
  std::string previous;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    if (word.starts_with("--") && equals != std::string::npos && previous != kLauncherFlag) {
      values.push_back(
          {word.substr(0, equals), word.substr(0, equals + 1), word.substr(equals + 1)});
    } else {
      values.push_back({previous.starts_with('-') ? previous : "", "", word});
    }
    previous = word;
  }
  return values;
}

std::vector<std::string> VariedValues(const std::string& list) { return absl::StrSplit(list, ','); }

}  // namespace

std::string WithoutSecrets(std::string_view flag, const std::string& value) {
  if (flag == kLauncherFlag) return ReadLauncherArguments(value).shown;
  const size_t equals = value.find('=');
  // The equals sign may have been mistyped.
  if (SetsVariable(flag) && equals == std::string::npos && SuggestsSecret(value))
    return std::string(kHidden);
  if (!SetsVariable(flag) || equals == std::string::npos) return WithoutCredentials(value);
  const std::string name = value.substr(0, equals);
  const std::string text = value.substr(equals + 1);
  const auto is_shown = [&](const std::string& each) { return ShownValue(name, each) == each; };
  // An escaped comma joins two pieces into one value.
  const bool is_shown_list = flag == kVaryFlag && text.find('\\') == std::string::npos &&
                             std::ranges::all_of(VariedValues(text), is_shown);
  return IsOwnSetting(name) || is_shown_list ? WithoutCredentials(value)
                                             : ShownAssignment(name, text);
}

std::vector<std::string> WithoutSecrets(std::span<const std::string> words) {
  std::vector<std::string> shown;
  for (const auto& [flag, start, value] : FlagValuesOf(words)) {
    shown.push_back(start + WithoutSecrets(flag, value));
  }
  return shown;
}

void AddSecretsOfCommand(std::span<const std::string> words, Redactor& redactor) {
  for (const auto& [flag, start, value] : FlagValuesOf(words)) {
    const std::string name = AssignedName(value);
    // After a mistyped flag, or none, a word is told by its form.
    const bool is_variable = SetsVariable(flag) || name == absl::AsciiStrToUpper(name);
    if (flag == kLauncherFlag || (name.empty() && value.find(" -") != std::string::npos)) {
      ReadLauncherArguments(value).AddTo(redactor);
    } else if (!name.empty() && !IsOwnSetting(name) && (is_variable || SuggestsSecret(name))) {
      const std::string text = value.substr(name.size() + 1);
      if (flag != kVaryFlag || WithoutSecrets(flag, value) != value) {
        redactor.AddVariable(name, text);
      }
    } else if (SuggestsSecret(flag)) {
      redactor.AddWord(value);
    }
  }
}

std::vector<std::string> OwnCommandLine() {
  std::ifstream file("/proc/self/cmdline", std::ios::binary);
  std::vector<std::string> words;
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return WithoutSecrets(words);
}

}  // namespace commreplay
