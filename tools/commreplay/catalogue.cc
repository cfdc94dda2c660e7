#include "tools/commreplay/catalogue.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "fmt/ranges.h"
#include "replay/backends/settings/requests.h"

namespace commreplay {
namespace {

class FlagLister : public Flags {
 public:
  explicit FlagLister(CommandEntry& entry) : entry_(entry) {}

  void Operands(const std::string& name, std::vector<std::string>& /*values*/,
                const std::string& /*help*/) override {
    entry_.operands = name + "...";
  }
  void Switch(const std::string& name, bool& /*value*/, const std::string& help) override {
    Value(name, "", nullptr, help);
  }
  void Value(const std::string& name, const std::string& placeholder, ValueParser /*parse*/,
             const std::string& help) override {
    if (!help.empty()) entry_.flags.push_back({absl::StrSplit(name, ','), placeholder, help});
  }

 private:
  CommandEntry& entry_;
};

std::vector<std::string> SpellingsOf(const CommandEntry& command) {
  std::vector<std::string> spellings;
  for (const FlagEntry& flag : command.flags)
    spellings.insert(spellings.end(), flag.spellings.begin(), flag.spellings.end());
  return spellings;
}

// The only one that `word` abbreviates, or else the nearest.
std::optional<std::string> Intended(const std::string& word,
                                    const std::vector<std::string>& known) {
  const auto abbreviates = [&](std::string_view each) { return each.starts_with(word); };
  if (std::ranges::count_if(known, abbreviates) == 1)
    return fmt::format("did you mean {}?", *std::ranges::find_if(known, abbreviates));
  const std::optional<std::string> nearest = NearestSpelling(word, known);
  return nearest ? std::optional(fmt::format("did you mean {}?", *nearest)) : std::nullopt;
}

std::optional<std::string> CommandsThatTake(const std::string& flag,
                                            const std::vector<CommandEntry>& catalogue) {
  std::vector<std::string> names;
  for (const CommandEntry& command : catalogue) {
    if (std::ranges::count(SpellingsOf(command), flag) > 0) names.push_back(command.help.name);
  }
  if (names.empty()) return std::nullopt;
  return fmt::format("{} is a flag of {}", flag, fmt::join(names, ", "));
}

}  // namespace

std::vector<std::unique_ptr<Command>> AllCommands() {
  std::vector<std::unique_ptr<Command>> commands;
  for (const auto make : {NewInspectCommand, NewCheckCommand, NewReplayCommand, NewPredictCommand,
                          NewRegressCommand, NewTuneCommand, NewCompareCommand, NewBenchCommand,
                          NewConvertCommand, NewSynthCommand, NewReportCommand, NewDoctorCommand}) {
    commands.push_back(make());
  }
  return commands;
}

void CommonFlags::Declare(Flags& flags) {
  flags.Switch("--json", json, "Print one JSON document");
  flags.Switch("-q,--quiet", quiet, "Say nothing on standard error but errors");
  flags.Switch("-v,--verbose", verbose, "Also say each stage and launch there, with its time");
}

std::vector<CommandEntry> Catalogue() {
  std::vector<CommandEntry> catalogue;
  for (const std::unique_ptr<Command>& command : AllCommands()) {
    FlagLister lister(catalogue.emplace_back(CommandEntry{.help = command->Describe()}));
    command->Declare(lister);
    CommonFlags().Declare(lister);
  }
  return catalogue;
}

std::optional<std::string> SuggestCorrection(std::span<const std::string> arguments) {
  if (arguments.empty()) return std::nullopt;
  const std::vector<CommandEntry> catalogue = Catalogue();
  std::vector<std::string> names;
  for (const CommandEntry& command : catalogue) names.push_back(command.help.name);
  const auto name = std::ranges::find(names, arguments.front());
  if (name == names.end()) return Intended(arguments.front(), names);

  const std::vector<std::string> known = SpellingsOf(catalogue[name - names.begin()]);
  for (const std::string& argument : arguments) {
    if (argument == "--") break;
    const std::string flag = argument.substr(0, argument.find('='));
    if (flag.size() < 3 || flag.front() != '-' || std::ranges::count(known, flag) > 0) continue;
    if (auto others = CommandsThatTake(flag, catalogue)) return others;
    if (auto intended = Intended(flag, known)) return intended;
  }
  return std::nullopt;
}

}  // namespace commreplay
