#include "replay/report/tune/settings_files.h"

#include "absl/strings/str_replace.h"
#include "replay/analysis/option_words.h"
#include "replay/backends/mpi/settings/mca_names.h"
#include "replay/backends/nccl/settings/nccl_variables.h"
#include "replay/report/tune/tune_answer.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// Older releases of NCCL know no comments. They skip a line without "=", and make a variable of any
// other, whose name here starts with "#".
std::string Comment(std::string_view text) { return "# " + Printable(text) + "\n"; }

std::string Heading(const Tuning& tuning, const Confirmation& confirmation) {
  return fmt::format("{}, on {}.\n", kSignature, Printable(LibraryOf(tuning.subject))) +
         Comment(fmt::format("Confirmed: {}.", DescribeGain(confirmation)));
}

std::string RulesBody(std::span<const TunerRule> rules) {
  return Comment("These are for the default settings. NCCL_ALGO and NCCL_PROTO outrank them.") +
         FormatTunerRules(rules);
}

void AddWinnersFiles(const Tuning& tuning, const Confirmation& winner,
                     std::vector<OutputFile>& files) {
  std::string heading = Heading(tuning, winner);
  for (const std::string& condition : Conditions(tuning)) heading += Comment(condition);
  std::string exports;
  std::string nccl;
  std::string mca;
  for (const auto& [name, value] : winner.variant.variables) {
    exports += fmt::format("export {}='{}'\n", name, absl::StrReplaceAll(value, {{"'", "'\\''"}}));
    if (LooksLikeNcclVariable(name)) nccl += fmt::format("{}={}\n", name, value);
    if (name.starts_with(kMcaPrefix)) {
      mca += fmt::format("{} = {}\n", name.substr(kMcaPrefix.size()), value);
    }
  }
  if (!exports.empty()) {
    files.push_back({kExportsName, heading + exports, "source it where every rank inherits it"});
  }
  if (!nccl.empty()) {
    files.push_back({kNcclConfName, heading + nccl,
                     "or add its lines to ~/.nccl.conf, or name it in NCCL_CONF_FILE"});
  }
  if (!mca.empty()) {
    files.push_back(
        {kMcaFileName, heading + mca, "or add its lines to ~/.openmpi/mca-params.conf"});
  }
}

}  // namespace

std::string UnconfirmedRulesFile(std::span<const TunerRule> rules) {
  return fmt::format("{}. UNCONFIRMED: no trial has shown a gain.\n", kSignature) +
         RulesBody(rules);
}

std::vector<std::string> Conditions(const Tuning& tuning) {
  const Confirmation* winner = tuning.winner();
  if (winner == nullptr) return {};
  std::vector<std::string> conditions;
  const Variant& variant = winner->variant;
  const Registration how = variant.registration.value_or(tuning.subject.gpu.registration);
  if (how != Registration::kNone) {
    conditions.push_back(fmt::format(
        "The job must also register its buffers, which no variable does: allocate them with "
        "ncclMemAlloc and call {} (--register {} in a replay).",
        how == Registration::kWindow ? "ncclCommWindowRegister" : "ncclCommRegister", Name(how)));
  } else if (variant.registration) {
    conditions.emplace_back("The job must also stop registering its buffers.");
  }
  Level kept = {tuning.subject.base};
  for (const auto& [name, value] : variant.variables) {
    if (kept.variables.erase(name) > 0) {
      conditions.push_back(
          fmt::format("{} was set before; take that out, or it may outrank a file.", name));
    } else if (!IsLibraryVariable(name)) {
      conditions.push_back(fmt::format("Only {} sets {}.", kExportsName, name));
    }
  }
  if (!kept.variables.empty()) {
    conditions.push_back(fmt::format("Both sides also ran with {}", Describe(kept)));
  }
  return conditions;
}

std::vector<OutputFile> SettingsFiles(const Tuning& tuning) {
  std::vector<OutputFile> files;
  if (const Confirmation* winner = tuning.winner()) AddWinnersFiles(tuning, *winner, files);
  if (tuning.offers_rules()) {
    const std::optional<Confirmation>& tried = tuning.rules_confirmation;
    files.push_back({kRulesName,
                     tried ? Heading(tuning, *tried) + RulesBody(tuning.rules)
                           : UnconfirmedRulesFile(tuning.rules),
                     "name it in NCCL_TUNER_CONFIG_FILE, and the plugin in NCCL_TUNER_PLUGIN"});
  }
  return files;
}

}  // namespace commreplay
