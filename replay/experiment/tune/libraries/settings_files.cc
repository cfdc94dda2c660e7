#include "replay/experiment/tune/libraries/settings_files.h"

#include "replay/backends/mpi/settings/mca_names.h"
#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/nccl/settings/nccl_variables.h"
#include "replay/experiment/trials/libraries.h"
#include "replay/os/child_process.h"
#include "replay/os/host_resources.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// Older releases of NCCL know no comments. They skip a line without "=", and make a variable of any
// other, whose name here starts with "#".
std::string Comment(std::string_view text) { return "# " + Printable(text) + "\n"; }

std::vector<std::string> Conditions(const TuningTarget& target, const Variant& variant) {
  std::vector<std::string> conditions;
  const Registration how = variant.registration.value_or(target.gpu.registration);
  if (how != Registration::kNone) {
    conditions.push_back(fmt::format(
        "The job must also register its buffers, which no variable does: allocate them with "
        "ncclMemAlloc and call {} (--register {} in a replay).",
        how == Registration::kWindow ? "ncclCommWindowRegister" : "ncclCommRegister", Name(how)));
  } else if (variant.registration) {
    conditions.emplace_back("The job must also stop registering its buffers.");
  }
  Level kept = {target.library.variables};
  for (const auto& [name, value] : variant.variables) {
    if (kept.variables.erase(name) > 0) {
      conditions.push_back(fmt::format(
          "{} was set before; if your environment sets it, that outranks a file.", name));
    } else if (!IsLibraryVariable(name)) {
      conditions.push_back(fmt::format("Only {} sets {}.", kExportsName, name));
    }
  }
  if (variant.variables.contains("NCCL_PXN_DISABLE")) {
    conditions.emplace_back(
        "Without PXN, sends that the trace lacks need the network's rails to be joined.");
  }
  if (!kept.variables.empty()) {
    conditions.push_back(fmt::format("Both sides also ran with {}", Describe(kept)));
  }
  return conditions;
}

}  // namespace

void AddRecommendation(const TuningTarget& target, const Confirmation& winner,
                       std::span<const TunerRule> rules, Tuning& tuning) {
  tuning.settings = {winner.variant, Conditions(target, winner.variant)};
  std::vector<std::string>& conditions = tuning.settings->conditions;
  if (!rules.empty()) {
    conditions.insert(conditions.begin(),
                      "Every rank needs the plugin and the rules at those paths, since ranks that "
                      "choose differently hang. The plugin takes the place of any other tuner.");
  }
  if (!winner.with_average.empty()) conditions.insert(conditions.begin(), winner.with_average);
  tuning.step = winner.comparison->step;
  std::string heading =
      fmt::format("{}, on {}.\n", kSignature, Printable(DescribeLibrary(target.library))) +
      Comment(fmt::format("Confirmed: {}.", winner.answer));
  for (const std::string& condition : conditions) heading += Comment(condition);
  std::string exports;
  std::string nccl;
  std::string mca;
  for (const auto& [name, value] : winner.variant.variables) {
    exports += fmt::format("export {}={}\n", name, QuotedForShell(value));
    if (LooksLikeNcclVariable(name)) nccl += fmt::format("{}={}\n", name, value);
    if (name.starts_with(kMcaPrefix)) {
      mca += fmt::format("{} = {}\n", name.substr(kMcaPrefix.size()), value);
    }
  }
  const auto add = [&](std::string_view name, const std::string& lines, const std::string& use) {
    if (!lines.empty()) tuning.files.push_back({std::string(name), heading + lines, use});
  };
  add(kExportsName, exports, "source it where every rank inherits it");
  add(kNcclConfName, nccl,
      fmt::format("or add its lines to ~/.{}, or name it in NCCL_CONF_FILE",
                  ConfFileName(target.gpu.vendor)));
  add(kMcaFileName, mca, "or add its lines to ~/.openmpi/mca-params.conf");
  if (!rules.empty())
    add(kRulesName, FormatTunerRules(rules), "the rules that those name, with these comments");
}

std::filesystem::path FindTunerPlugin() {
  std::error_code error;
  const std::filesystem::path prefix = ProgramPath().parent_path().parent_path();
  for (const char* folder : {"lib", "lib64"}) {
    std::filesystem::path path = prefix / folder / "libnccl-tuner-commreplay.so";
    if (std::filesystem::exists(path, error)) return path;
  }
  return {};
}

Variant WithTuner(Variant variant, const std::filesystem::path& plugin,
                  const std::filesystem::path& rules) {
  variant.variables["NCCL_TUNER_PLUGIN"] = plugin.string();
  variant.variables["NCCL_TUNER_CONFIG_FILE"] = rules.string();
  return variant;
}

bool GoesWithTuner(const Variant& variant) {
  return !variant.variables.contains("NCCL_CTA_POLICY");
}

}  // namespace commreplay
