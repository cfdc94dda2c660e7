#include <functional>
#include <utility>

#include "fmt/ranges.h"
#include "replay/backends/nccl/settings/nccl_algorithms.h"
#include "replay/backends/nccl/settings/nccl_checks.h"
#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/backends/nccl/settings/nccl_settings.h"
#include "replay/experiment/tune/libraries/nccl_lists.h"
#include "replay/experiment/tune/libraries/target.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

std::string ReasonAgainstRegistration(const NcclContext& context) {
  const Registration registration = context.gpu.registration;
  const NcclRelease first =
      registration == Registration::kWindow ? nccl_since::kWindows : nccl_since::kRegistration;
  if (registration == Registration::kNone || context.rules() >= first) return "";
  return fmt::format("register={} came with NCCL {}", Name(registration), first.Text());
}

// The setting still does something for some of the job's calls.
bool OnlyNarrows(const SettingFinding& finding) {
  return finding.code == NoteCode::kSettingNarrowed;
}

// What a protocol and an algorithm cannot do together is said of NCCL_ALGO.
bool IsCausedBy(const Variant& variant, const SettingFinding& finding) {
  return variant.variables.contains(finding.name) ||
         (finding.name == "NCCL_ALGO" && variant.variables.contains("NCCL_PROTO"));
}

// A library that is not yet loaded may read names that we do not know, unless they are slips.
bool MayBeRead(const std::string& name) {
  std::vector<std::string> known;
  for (const NcclVariable& variable : NcclVariables()) known.emplace_back(variable.name);
  return !NearestSpelling(name, known);
}

// A finding then names no source.
RequestedVariables AsFlags(const VariableMap& variables) {
  RequestedVariables requested = {variables};
  for (const auto& [name, value] : variables) requested.from_flag.push_back(name);
  return requested;
}

NcclContext ContextOf(const TuningTarget& target) {
  return {.release = ParseNcclRelease(target.library.version),
          .kinds = target.nccl_kinds,
          .gpu = target.gpu,
          .host_count = target.hosts};
}

// What `find` makes of `variables` on any number of nodes, and under any algorithm, since a tuner's
// rule may ask for NVLSTree.
auto Anywhere(auto find, VariableMap variables, NcclContext context) {
  variables.erase("NCCL_ALGO");
  context.host_count.reset();
  return find(context, VetNcclSettings(AsFlags(variables), {}, context).settings);
}

// Variables that are safe or not only together.
bool AreRelated(const std::string& a, const std::string& b) {
  const auto is_size = [](const std::string& name) {
    return name == "NCCL_BUFFSIZE" || name == "NCCL_CHUNK_SIZE" || name.ends_with("_CHUNKSIZE");
  };
  return (IsNcclList(a) && IsNcclList(b)) || (is_size(a) && is_size(b));
}

class Vetting {
 public:
  Vetting(const TuningTarget& target, bool with_remedies)
      : with_remedies_(with_remedies),
        base_(target.library.variables),
        differing_(target.differing),
        context_(ContextOf(target)) {
    context_.names_in_library = ReadNamesInLibrary(target.library.path);
    for (const auto& findings : {VetNcclSettings(AsFlags(base_), {}, context_).findings,
                                 Anywhere(FindNcclOverruns, base_, context_)}) {
      for (const SettingFinding& finding : findings) of_default_.insert(finding.message);
    }
  }

  Screening operator()(const Variant& variant) const {
    NcclContext context = context_;
    context.gpu.registration = variant.registration.value_or(context.gpu.registration);
    VariableMap variables = variant.variables;
    variables.insert(base_.begin(), base_.end());
    for (const auto& [name, value] : variant.variables) {
      if (!context.release && MayBeRead(name)) context.names_in_library.insert(name);
    }
    const VettedSettings vetted = VetNcclSettings(AsFlags(variables), {}, context);
    Screening screening = {.reason = ReasonAgainstRegistration(context)};
    const auto refuse = [&](const std::optional<SettingFinding>& finding) {
      if (!finding || !screening.reason.empty()) return;
      // A replay may force LL128 under --verify, but no search does.
      const bool has_remedy =
          with_remedies_ && finding->Text().find("--verify") == std::string::npos;
      screening.reason = has_remedy ? finding->Text() : finding->message;
    };
    for (const SettingFinding& finding : vetted.findings) {
      if (finding.fatal || (IsCausedBy(variant, finding) && !OnlyNarrows(finding) &&
                            !of_default_.contains(finding.message))) {
        refuse(finding);
      }
    }
    refuse(FindUnknownSafety(variant));
    refuse(FindWidenedProtocols(context, base_, variant.variables));
    refuse(FindStrandedCalls(context, base_, variant.variables));
    for (const SettingFinding& overrun : Anywhere(FindNcclOverruns, variables, context)) {
      if (!of_default_.contains(overrun.message)) refuse(overrun);
    }
    for (const Setting& setting : vetted.settings) {
      if (setting.effective) screening.effective[setting.name] = *setting.effective;
    }
    // AWS's plugin writes "simple".
    if (const auto list = screening.effective.find("NCCL_PROTO");
        list != screening.effective.end()) {
      list->second = fmt::format(
          "{}", ParseNcclSelection(list->second, NcclProtocols(), context.rules()).allowed);
    }
    screening.effective["register"] = Name(context.gpu.registration);
    return screening;
  }

 private:
  std::optional<SettingFinding> FindUnknownSafety(const Variant& variant) const {
    for (const std::string& differing : differing_) {
      for (const auto& [name, value] : variant.variables) {
        if (!AreRelated(name, differing)) continue;
        return SettingFinding{
            .message = fmt::format("{} differs between ranks, so no {} is known to be safe on all",
                                   Printable(differing), name),
            .remedy = "give all ranks one value with --env"};
      }
    }
    return std::nullopt;
  }

  bool with_remedies_;
  VariableMap base_;
  std::set<std::string> differing_;
  NcclContext context_;
  std::set<std::string> of_default_;
};

}  // namespace

std::string ReasonAgainstNvlsTree(const TuningTarget& target) {
  const auto overrun = Anywhere(FindNvlsTreeOverrun, target.library.variables, ContextOf(target));
  return overrun ? overrun->Text() : "";
}

Amendment NcclAmendment(const TuningTarget& target) {
  return std::bind_front(AmendNcclLists, ContextOf(target));
}

Screen NcclScreen(const TuningTarget& target, bool gave) {
  if (target.nccl_kinds) return Vetting(target, gave);
  const bool on_mpi = target.mpi_functions.has_value();
  const std::string unused = on_mpi ? " has no effect: the job runs on MPI"
                                    : " has no effect: the job does not run on NCCL";
  return [unused](const Variant& variant) -> Screening {
    for (const auto& [name, value] : variant.variables) {
      if (LooksLikeNcclVariable(name)) return {name + unused};
    }
    return {variant.registration ? "register" + unused : ""};
  };
}

}  // namespace commreplay
