#include "replay/result/stored_secrets.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "nlohmann/json.hpp"
#include "replay/backends/settings/launcher_arguments.h"
#include "replay/os/child_process.h"
#include "replay/os/shell_words.h"
#include "replay/result/command_line.h"

namespace commreplay {
namespace {

using StoredJson = nlohmann::json;

// An environment lists variables among these, and among names with spaces.
bool IsVariableOfEnvironment(const std::string& name) {
  constexpr auto kOwnNames = std::to_array<std::string_view>(
      {"backend", "bind", "call_timing", "cuda_graph", "device", "driver", "gaps", "hosts",
       "iterations", "library", "mocks", "network", "pace", "register", "stream_priority",
       "timed_calls", "warmup", "warmup_calls"});
  return IsVariableName(name) && std::ranges::count(kOwnNames, name) == 0;
}

std::string StringAt(const StoredJson& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

class StoredSecrets {
 public:
  // Where the document's layout tells a variable or a command.
  void HideInFields(const std::string& key, StoredJson& value) {
    if (key == "command") return HideInCommand(value);
    if (key == "variant" && value.is_string()) return LearnFromName(value.get<std::string>());
    if (value.is_array()) {
      for (StoredJson& element : value) HideInFields(key, element);
    }
    if (!value.is_object()) return;
    // A setting, or a change in the environment.
    const std::string name =
        key == "settings" || key == "environment" ? StringAt(value, "name") : "";
    for (auto field = value.begin(); field != value.end(); ++field) {
      if (!field->is_string() || field.key() == "command" || field.key() == "variant") {
        HideInFields(field.key(), *field);
      } else if (key == "variables") {
        HideValue(field.key(), *field);
      } else if (key == "environment" && field.key() != "name") {
        HideListedValues(name.empty() ? field.key() : name, *field);
      } else if (!name.empty() && (field.key() == "requested" || field.key() == "effective")) {
        HideValue(name, *field);
      }
    }
  }

  // The names of variants, sentences and errors quote what those fields held.
  void HideInText(const std::string& key, StoredJson& value) const {
    if (value.is_string()) {
      auto& text = value.get_ref<std::string&>();
      const bool is_prose = key == "error" || key == "message" || key == "cause";
      if (is_prose || text.find('=') != std::string::npos) text = redactor_.Redacted(text);
    } else if (value.is_structured()) {
      for (auto each = value.begin(); each != value.end(); ++each) {
        HideInText(value.is_object() ? each.key() : key, *each);
      }
    }
  }

 private:
  std::string Shown(const std::string& name, const std::string& value) {
    redactor_.AddVariable(name, value);
    return ShownValue(name, value);
  }

  void HideValue(const std::string& name, StoredJson& value) {
    value = Shown(name, value.get<std::string>());
  }

  // Where ranks or launches differ, an environment lists their values.
  void HideListedValues(const std::string& name, StoredJson& list) {
    if (!IsVariableOfEnvironment(name)) return;
    constexpr char kIgnored[] = " (no effect)";
    std::vector<std::string> values = absl::StrSplit(list.get<std::string>(), " | ");
    for (std::string& value : values) {
      if (value == "(unset)") continue;
      const std::string bare(absl::StripSuffix(value, kIgnored));
      value.replace(0, bare.size(), Shown(name, bare));
    }
    list = absl::StrJoin(values, " | ");
  }

  // A trial that failed has its variables nowhere else.
  void LearnFromName(const std::string& variant) {
    std::vector<std::string> settings;
    for (const std::string& word : std::vector<std::string>(absl::StrSplit(variant, ' '))) {
      if (!AssignedName(word).empty()) {
        settings.insert(settings.end(), {"--candidate", word});
      } else if (!settings.empty() && word != "(baseline)") {
        settings.back() += " " + word;
      }
    }
    AddSecretsOfCommand(settings, redactor_);
  }

  // A document's own is a list of words, and that of a reproducer is for a shell.
  void HideInCommand(StoredJson& command) {
    std::vector<std::string> words;
    if (command.is_string()) words = SplitWords(command.get<std::string>()).value_or(words);
    if (command.is_array() && std::ranges::all_of(command, &StoredJson::is_string)) words = command;
    AddSecretsOfCommand(words, redactor_);
    std::vector<std::string> shown = WithoutSecrets(words);
    if (shown == words) return;
    if (command.is_array()) {
      command = shown;
      return;
    }
    for (std::string& word : shown) word = QuotedForShell(word);
    command = absl::StrJoin(shown, " ");
  }

  Redactor redactor_;
};

}  // namespace

std::string WithoutStoredSecrets(std::string_view json) {
  StoredJson root = StoredJson::parse(json, nullptr, /*allow_exceptions=*/false);
  if (root.is_discarded()) return std::string(json);
  StoredSecrets secrets;
  secrets.HideInFields("", root);
  secrets.HideInText("", root);
  return root.dump(-1, ' ', /*ensure_ascii=*/false, StoredJson::error_handler_t::replace);
}

}  // namespace commreplay
