#include "tools/commreplay/reproduce_command.h"

#include <utility>

#include "replay/experiment/trials/variant_parsing.h"
#include "replay/report/command_line.h"
#include "tools/commreplay/flags/run_flags.h"
#include "tools/commreplay/output.h"

namespace commreplay {
namespace {

// Learns the names of the flags with values that are declared to it.
struct FlagNames : Flags {
  void Operands(const std::string&, std::vector<std::string>&, const std::string&) override {}
  void Switch(const std::string&, bool&, const std::string&) override {}
  void Value(const std::string& name, const std::string&, ValueParser,
             const std::string&) override {
    values.insert(name);
  }

  std::set<std::string> values;
};

void AppendVariant(const std::string& flag, const Variant& variant,
                   std::vector<std::string>& words) {
  for (const std::string& setting : ShownSettings(variant)) {
    words.insert(words.end(), {flag, setting});
  }
}

}  // namespace

RunFlagRecorder::RunFlagRecorder(Flags& flags, std::vector<std::string>& words, bool& verify)
    : flags_(flags), words_(words), verify_(verify) {
  FlagNames names;
  RunFlags().Declare(names);
  recorded_ = std::move(names.values);
}

void RunFlagRecorder::Operands(const std::string& name, std::vector<std::string>& values,
                               const std::string& help) {
  flags_.Operands(name, values, help);
}

void RunFlagRecorder::Switch(const std::string& name, bool& value, const std::string& help) {
  flags_.Switch(name, name == "--verify" ? verify_ : value, help);
}

void RunFlagRecorder::Value(const std::string& name, const std::string& placeholder,
                            ValueParser parse, const std::string& help) {
  const ValueParser record = [name, parse, &words = words_](const std::string& text) {
    words.insert(words.end(), {name, WithoutSecrets(text)});
    return parse(text);
  };
  flags_.Value(name, placeholder, recorded_.contains(name) ? record : parse, help);
}

std::string ReproduceCommand(const Regression& regression, const std::filesystem::path& file,
                             const std::vector<std::string>& run_words) {
  if (!regression.reproducer || regression.reproducer->file.empty()) return "";
  const ReproducerTry& confirmed = regression.reproducer->tries.back();
  const ContestRule& rule = regression.design.rule;
  std::vector<std::string> words = {"commreplay", "regress", file.string()};
  AppendVariant("--baseline", regression.design.baseline, words);
  AppendVariant("--candidate", confirmed.outcome.candidate, words);
  words.insert(words.end(),
               {"--pace", std::string(Name(confirmed.pace)), "--threshold",
                fmt::format("{:g}", 100 * rule.comparison.threshold), "--no-reproducer"});
  if (rule.max_rounds > ContestRule().max_rounds) {
    words.insert(words.end(), {"--max-rounds", std::to_string(rule.max_rounds)});
  }
  words.insert(words.end(), run_words.begin(), run_words.end());
  return ShellWords(words);
}

}  // namespace commreplay
