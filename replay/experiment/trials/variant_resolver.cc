#include "replay/experiment/trials/variant_resolver.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "replay/backends/mpi/settings/mca_names.h"
#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/backends/nccl/settings/nccl_settings.h"
#include "replay/engine/recorded_variables.h"
#include "replay/experiment/trials/library_use.h"
#include "replay/launch/launcher/launch_command.h"
#include "replay/launch/launcher_environment.h"
#include "replay/launch/rank_process.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

Variables Overridden(Variables variables, const Variables& stronger) {
  for (const auto& [name, value] : stronger) variables[name] = value;
  return variables;
}

RequestedVariables RequestsOf(const ResolvedVariant& resolved) {
  RequestedVariables requested{Overridden(ReadEnvironment(), resolved.launch.variables)};
  for (const auto& [name, value] : resolved.launch.variables) requested.from_flag.push_back(name);
  return requested;
}

absl::Status CheckRelease(const ResolvedVariant& resolved, const std::set<Kind>& kinds) {
  const ProbedLibraries& found = resolved.libraries;
  const NcclRelease release = ParseNcclRelease(found.nccl_version).value_or(NcclRelease{});
  std::vector<std::pair<std::string_view, NcclRelease>> needs = {{"a replay", nccl_since::kAbort}};
  for (const Kind kind : kinds) {
    if (IsPointToPoint(kind) || kind == Kind::kAllToAll || kind == Kind::kGather ||
        kind == Kind::kScatter) {
      needs.emplace_back(Name(kind), nccl_since::kSendRecv);
    }
  }
  if (resolved.run.gpu.registration == Registration::kLocal) {
    needs.emplace_back("local registration", nccl_since::kRegistration);
  } else if (resolved.run.gpu.registration == Registration::kWindow) {
    needs.emplace_back("window registration", nccl_since::kWindows);
  }
  for (const auto& [what, first] : needs) {
    if (release >= first) continue;
    return InputError("{} needs {} {} or later, but {} is {}; name a later one with library=", what,
                      LibraryName(found.vendor), first.Text(), Printable(found.nccl_path),
                      release.Text());
  }
  return absl::OkStatus();
}

// A variant that the run ignores would pass for one that makes no difference.
void NoteWhatIsUnused(const Variant& variant, ResolvedVariant& resolved) {
  if (!resolved.uses_nccl) {
    for (const auto& [name, value] : resolved.launch.variables) {
      if (!LooksLikeNcclVariable(name)) continue;
      AddNote(resolved.notes, NoteCode::kSettingIneffective,
              fmt::format("{} has no effect: the trials use MPI alone; run on GPUs with --backend "
                          "nccl",
                          name));
    }
  }
  if (resolved.uses_mpi) return;
  const bool steers_mpi = std::ranges::any_of(variant.variables, [](const auto& variable) {
    return variable.first.starts_with(kMcaPrefix);
  });
  if (steers_mpi || resolved.names_mpi) {
    AddNote(resolved.notes, NoteCode::kSettingIneffective,
            "what it sets for Open MPI has no effect on hosts with GPUs, where NCCL carries all "
            "the calls; add --backend mpi to time Open MPI");
  }
}

}  // namespace

VariantResolver::VariantResolver(const JobPlan& plan, RunOptions run, LaunchOptions launch)
    : plan_(plan), run_(std::move(run)), launch_(std::move(launch)) {}

absl::StatusOr<const ResolvedVariant*> VariantResolver::Resolve(const Variant& variant) {
  const std::string definition = DefinitionOf(variant);
  if (const auto known = resolved_.find(definition); known != resolved_.end()) {
    return &known->second;
  }
  absl::StatusOr<ResolvedVariant> resolved = ResolveAnew(variant);
  if (resolved.ok()) return &resolved_.emplace(definition, *std::move(resolved)).first->second;
  return Reworded(resolved.status(),
                  fmt::format("variant {}: {}", Printable(variant.name),
                              AttributeToVariant(Message(resolved.status()), variant)));
}

absl::StatusOr<Notes> VariantResolver::Vet(std::span<const Variant> variants) {
  Notes notes;
  const Variant* on_nccl = nullptr;
  const Variant* on_mpi = nullptr;
  for (const Variant& variant : variants) {
    CR_ASSIGN_OR_RETURN(const ResolvedVariant* resolved, Resolve(variant));
    (resolved->uses_nccl ? on_nccl : on_mpi) = &variant;
    for (const Note& note : resolved->notes) {
      const std::string message = AttributeToVariant(note.message, variant);
      // What --env or the environment gives is true of every variant, and is said once.
      const bool inherited = message.find(" (--env) ") != std::string::npos ||
                             message.find(" (environment) ") != std::string::npos;
      AddNote(notes, note.code,
              inherited ? message : fmt::format("variant {}: {}", Printable(variant.name), message),
              note.subject);
    }
  }
  if (on_nccl == nullptr || on_mpi == nullptr) return notes;
  return InputError(
      "variant {} would run on NCCL, and variant {} on MPI alone; choose one for both with "
      "--backend",
      Printable(on_nccl->name), Printable(on_mpi->name));
}

absl::StatusOr<ResolvedVariant> VariantResolver::ResolveAnew(const Variant& variant) {
  CR_RETURN_IF_ERROR(CheckVariables(variant.variables));
  ResolvedVariant resolved{.run = run_, .launch = launch_};
  resolved.run.show_progress = false;
  resolved.launch.variables = Overridden(launch_.variables, variant.variables);
  if (!variant.library.empty()) CR_RETURN_IF_ERROR(UseLibrary(variant.library, resolved));
  resolved.run.gpu.registration = variant.registration.value_or(run_.gpu.registration);
  if (resolved.run.gpu.registration != Registration::kNone) {
    if (run_.backend == BackendChoice::kMpi) {
      return InputError("register= is for NCCL, which --backend mpi does not use");
    }
    if (resolved.run.backend == BackendChoice::kAuto) resolved.run.backend = BackendChoice::kNccl;
  }
  CR_RETURN_IF_ERROR(Probe(resolved));

  const bool elsewhere = !launch_.launcher.empty();
  const bool has_gpu =
      resolved.libraries.has_gpu || (elsewhere && !resolved.libraries.nccl_path.empty());
  const FabricAssignment fabrics = ExpectFabrics(plan_, resolved.run.backend, has_gpu);
  resolved.uses_nccl = !fabrics.nccl.empty();
  resolved.uses_mpi = !fabrics.mpi.empty();
  if (resolved.uses_nccl) {
    CR_RETURN_IF_ERROR(CheckNccl(resolved, KindsGivenToNccl(plan_, fabrics)));
  }
  NoteWhatIsUnused(variant, resolved);
  return resolved;
}

absl::Status VariantResolver::UseLibrary(const std::string& given, ResolvedVariant& resolved) {
  if (!found_.contains(given)) {
    CR_ASSIGN_OR_RETURN(VariantLibrary found, FindVariantLibrary(given, run_.backend));
    found_.emplace(given, std::move(found));
  }
  const VariantLibrary& library = found_.at(given);
  if (library.kind != BackendChoice::kMpi) {
    if (run_.backend == BackendChoice::kMpi) {
      return InputError("{} is for GPUs, and --backend mpi does not use it",
                        Printable(library.file));
    }
    resolved.names_nccl = true;
    resolved.run = WithBackend(resolved.run, library.kind);
    resolved.run.gpu.library = library.file;
    return absl::OkStatus();
  }
  if (NamesOneMpirun(launch_.launcher)) {
    return InputError(
        "its Open MPI needs its own mpirun, but --launcher names one for all variants; write "
        "{{mpirun}} in its place");
  }
  resolved.names_mpi = true;
  resolved.setup.mpirun = library.mpirun.string();
  resolved.setup.launcher_variables = OpenMpiVariables(library, ReadEnvironment());
  resolved.setup.launcher_variables.erase("LD_PRELOAD");
  for (const auto& [name, value] : OpenMpiVariables(library, RequestsOf(resolved).values)) {
    if (resolved.launch.variables.insert_or_assign(name, value).second)
      resolved.implied.insert(name);
  }
  resolved.libraries.mpi_path = library.file;
  return absl::OkStatus();
}

absl::Status VariantResolver::Probe(ResolvedVariant& resolved) {
  // A search has many variants, which differ in nothing that bears on loading.
  Variables for_loading = resolved.launch.variables;
  std::erase_if(for_loading, [](const auto& variable) {
    return LooksLikeNcclVariable(variable.first) || variable.first.starts_with(kMcaPrefix);
  });
  const std::string key = Encode(JobSettings{0, resolved.run, for_loading});
  if (!probed_.contains(key)) {
    CR_ASSIGN_OR_RETURN(ProbedLibraries found, ProbeLibraries(resolved.run, resolved.launch));
    probed_.emplace(key, std::move(found));
  }
  const ProbedLibraries& found = probed_.at(key);
  if (resolved.names_mpi && found.mpi_path != resolved.libraries.mpi_path) {
    return InputError("{} does not load, and the ranks would use {}; see what ldd says of it",
                      Printable(resolved.libraries.mpi_path), Printable(found.mpi_path));
  }
  resolved.libraries = found;
  return absl::OkStatus();
}

absl::Status VariantResolver::CheckNccl(ResolvedVariant& resolved,
                                        const std::set<Kind>& kinds) const {
  const ProbedLibraries& found = resolved.libraries;
  const bool elsewhere = !launch_.launcher.empty();
  if (!found.nccl_path.empty()) {
    CR_RETURN_IF_ERROR(CheckRelease(resolved, kinds));
  } else if (!elsewhere || !resolved.run.gpu.library.empty()) {
    return InputError("{} does not load ({}); give the path of a {}", LibraryName(found.vendor),
                      Printable(found.nccl_problem), LibrarySoname(found.vendor));
  }
  NcclContext context{
      .release = ParseNcclRelease(found.nccl_version), .kinds = kinds, .gpu = resolved.run.gpu};
  context.gpu.vendor = found.vendor;
  if (!elsewhere) context.host_count = 1;
  std::vector<SettingFinding> findings =
      VetNcclSettingsHere(RequestsOf(resolved), found.nccl_path, context).findings;
  // Only the ranks can tell which plugins they find.
  if (elsewhere || resolved.launch.variables.contains("LD_LIBRARY_PATH")) {
    std::erase_if(findings, [](const auto& finding) { return finding.name.ends_with("_PLUGIN"); });
  }
  CR_RETURN_IF_ERROR(ReportFindings(findings, resolved.notes));
  if (elsewhere || found.has_gpu) return absl::OkStatus();
  return RunError("{} needs a GPU, and this host has none; reach hosts that do with --launcher",
                  LibraryName(found.vendor));
}

std::string DefinitionOf(const Variant& variant) {
  std::string text = variant.library + '\0';
  for (const auto& [name, value] : variant.variables) text += name + '=' + value + '\0';
  if (variant.registration) text += std::to_string(static_cast<int>(*variant.registration));
  return text;
}

std::string AttributeToVariant(std::string message, const Variant& variant) {
  for (const auto& [name, value] : variant.variables) {
    const std::string assignment = fmt::format("{}={}", name, value);
    absl::StrReplaceAll({{assignment + " (--env)", assignment}}, &message);
  }
  return message;
}

}  // namespace commreplay
