#include "replay/experiment/trials/libraries.h"

#include <filesystem>

#include "replay/backends/mpi/mpi_backend.h"
#include "replay/backends/mpi/settings/mca_names.h"
#include "replay/backends/nccl/nccl_backend.h"
#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/backends/nccl/settings/nccl_settings.h"
#include "replay/coordinator/mpi_installation.h"
#include "replay/launch/launcher.h"
#include "replay/launch/rank_process.h"
#include "replay/launch/torchrun.h"
#include "replay/os/elf_file.h"
#include "replay/os/environment.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

bool ReadsVariables(const BackendTraits& backend, std::string_view family) {
  return std::ranges::any_of(backend.variable_prefixes,
                             [&](std::string_view prefix) { return prefix.starts_with(family); });
}

struct VariantLibrary {
  const BackendType* type = nullptr;
  // For the loader.
  std::string file;
  // Of Open MPI: PREFIX/bin/mpirun.
  fs::path mpirun;
};

// `name` is the library's soname, or all that is known of its file.
VariantLibrary NcclAt(const std::string& file, std::string_view name, const BackendType* asked) {
  if (name.starts_with("librccl")) return {&NcclBackendType(GpuVendor::kAmd), file};
  const bool suits = asked != nullptr && TakesNcclSettings(asked->traits());
  return {suits ? asked : &NcclBackendType(GpuVendor::kNvidia), file};
}

absl::StatusOr<VariantLibrary> TellByContent(const fs::path& file, const BackendType* asked) {
  const ElfFile library(file);
  if (library.Exports("ncclGetVersion")) return NcclAt(file.string(), library.Soname(), asked);
  if (library.Soname() != kMpiSoname) {
    return InputError(
        "{} is not NCCL, RCCL or Open MPI 4 or 5; give a libnccl.so.2, librccl.so.1 or {}, or the "
        "prefix that holds one",
        Printable(file.string()), kMpiSoname);
  }
  std::error_code error;
  const fs::path real = fs::canonical(file, error);
  if (const std::optional<fs::path> mpirun = MpirunInstalledWith(real))
    return VariantLibrary{&MpiBackendType(), real.string(), *mpirun};
  return InputError("{} has no bin/mpirun in a folder above it; give a whole Open MPI installation",
                    Printable(real.string()));
}

// The file of a GPU library under `given`, or nothing if there is none.
absl::StatusOr<std::optional<std::string>> GpuLibraryIn(const std::string& given,
                                                        const BackendType* asked) {
  for (const GpuVendor vendor : {GpuVendor::kNvidia, GpuVendor::kAmd}) {
    if (asked != nullptr && asked->traits().on_gpus() && asked->traits().vendor != vendor) continue;
    const absl::StatusOr<std::string> file = ResolveLibrary(given, vendor);
    if (file.ok()) return std::optional(*file);
    if (CodeOf(file.status()) == ErrorCode::kSeveralLibraries) return file.status();
  }
  return std::optional<std::string>();
}

std::string Joined(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + ":" + second;
}

// `asked` is the back end of --backend, if any. It decides for a prefix that holds several.
absl::StatusOr<VariantLibrary> FindVariantLibrary(const std::string& given,
                                                  const BackendType* asked) {
  std::error_code error;
  const fs::path path = fs::absolute(given, error);
  if (asked != nullptr && !HasKnownSettings(asked->traits())) {
    if (fs::is_regular_file(path, error))
      return VariantLibrary{asked, fs::canonical(path, error).string()};
    return InputError("{} is no file; give the library of {} itself", Printable(given),
                      asked->traits().title);
  }
  const std::optional<fs::path> mpi = OpenMpiIn(path);
  if (mpi && asked != nullptr && TakesMcaSettings(asked->traits()))
    return TellByContent(*mpi, asked);
  CR_ASSIGN_OR_RETURN(const std::optional<std::string> gpu, GpuLibraryIn(given, asked));
  if (mpi && gpu && asked == nullptr) {
    return InputError("{} holds both {} and {}; give the file that you mean, or add --backend",
                      Printable(given), Printable(*gpu), Printable(mpi->string()));
  }
  if (gpu && fs::path(*gpu).is_relative()) return NcclAt(*gpu, *gpu, asked);
  if (gpu || mpi) return TellByContent(gpu ? fs::path(*gpu) : *mpi, asked);
  return InputError(
      "{} {}; give a libnccl.so.2, librccl.so.1 or {}, or the prefix or Python environment that "
      "holds one",
      Printable(given), fs::exists(path, error) ? "holds no library to use" : "does not exist",
      kMpiSoname);
}

// The variables that make mpirun and the ranks use that Open MPI, on top of `environment`.
Variables OpenMpiVariables(const VariantLibrary& library, const Variables& environment) {
  const auto inherited = [&](const char* name) {
    const auto found = environment.find(name);
    return found == environment.end() ? std::string() : found->second;
  };
  // A library that is loaded already outranks any that the ranks would find.
  Variables variables = {{"LD_PRELOAD", Joined(inherited("LD_PRELOAD"), library.file)}};
  const fs::path prefix = library.mpirun.parent_path().parent_path();
  // The system's folder would shadow everything else on the user's path, such as their NCCL.
  if (prefix != "/usr") {
    variables["LD_LIBRARY_PATH"] =
        Joined(fs::path(library.file).parent_path().string(), inherited("LD_LIBRARY_PATH"));
    // A build from source brings the system's libxml2, which the prefix's hwloc may be too new for.
    if (!environment.contains("HWLOC_LIBXML")) variables["HWLOC_LIBXML"] = "0";
  }
  // An installation that was moved, as HPC-X is, finds its parts by this.
  if (prefix != "/usr" || environment.contains("OPAL_PREFIX")) {
    variables["OPAL_PREFIX"] = prefix.string();
  }
  return variables;
}

RequestedVariables RequestsOf(const ResolvedVariant& resolved) {
  RequestedVariables requested{resolved.launch.variables};
  requested.values.merge(ReadEnvironment());
  for (const auto& [name, value] : resolved.launch.variables) requested.from_flag.push_back(name);
  return requested;
}

absl::Status UseOpenMpi(const VariantLibrary& library, ResolvedVariant& resolved) {
  if (IsTorchrunLauncher(resolved.launch.launcher)) {
    return InputError(
        "under torchrun every node starts its own Open MPI, so no variant can name another; "
        "launch with mpirun or Slurm to compare two");
  }
  if (NamesOneMpirun(resolved.launch.launcher)) {
    return InputError(
        "its Open MPI needs its own mpirun, but --launcher names one for all variants; write "
        "{{mpirun}} in its place");
  }
  resolved.setup.mpirun = library.mpirun.string();
  resolved.setup.launcher_variables = OpenMpiVariables(library, ReadEnvironment());
  resolved.setup.launcher_variables.erase("LD_PRELOAD");
  for (const auto& [name, value] : OpenMpiVariables(library, RequestsOf(resolved).values)) {
    if (resolved.launch.variables.insert_or_assign(name, value).second)
      resolved.implied.insert(name);
  }
  return absl::OkStatus();
}

absl::Status CheckRelease(const ResolvedVariant& resolved, const ProbedLibraries& found,
                          const std::set<Kind>& kinds) {
  const NcclRelease release = ParseNcclRelease(found.nccl_version).value_or(NcclRelease{});
  std::vector<std::pair<std::string_view, NcclRelease>> needs = {{"a replay", nccl_since::kAbort}};
  for (const Kind kind : kinds) {
    if (Info(kind).direct) {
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

absl::Status CheckNccl(const ProbedLibraries& found, const std::set<Kind>& kinds,
                       ResolvedVariant& resolved) {
  const bool elsewhere = !resolved.launch.launcher.empty();
  if (!found.nccl_path.empty()) {
    CR_RETURN_IF_ERROR(CheckRelease(resolved, found, kinds));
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

// A variant that the run ignores would pass for one that makes no difference.
void NoteWhatIsUnused(const Variant& variant, ResolvedVariant& resolved) {
  const BackendTraits& used = resolved.backends.device->traits();
  for (const auto& [name, value] : resolved.launch.variables) {
    if (used.on_gpus() || !LooksLikeNcclVariable(name)) continue;
    AddNote(
        resolved.notes, NoteCode::kSettingIneffective,
        fmt::format("{} has no effect: the trials use {} alone; run on GPUs with --backend nccl",
                    name, used.title),
        name);
  }
  if (TakesMcaSettings(resolved.backends.host->traits())) return;
  const bool steers_mpi = std::ranges::any_of(variant.variables, [](const auto& variable) {
    return variable.first.starts_with(kMcaPrefix);
  });
  if (steers_mpi || resolved.named.backend == &MpiBackendType()) {
    AddNote(resolved.notes, NoteCode::kSettingIneffective,
            fmt::format(
                "what it sets for Open MPI has no effect on hosts with GPUs, where {} carries all "
                "the calls; add --backend mpi to time Open MPI",
                used.title));
  }
}

}  // namespace

bool TakesNcclSettings(const BackendTraits& backend) { return ReadsVariables(backend, "NCCL_"); }

bool TakesMcaSettings(const BackendTraits& backend) { return ReadsVariables(backend, kMcaPrefix); }

bool IsLibraryVariable(const std::string& name) {
  return LooksLikeNcclVariable(name) || name.starts_with(kMcaPrefix);
}

bool IsChangedByBackend(const std::string& variable) { return variable.starts_with("NCCL_DEBUG"); }

absl::Status UseLibrary(const std::string& given, ResolvedVariant& resolved) {
  const BackendType* asked =
      resolved.run.backend == BackendChoice::kAuto ? nullptr : &TypeOf(resolved.run.backend);
  CR_ASSIGN_OR_RETURN(const VariantLibrary library, FindVariantLibrary(given, asked));
  resolved.named = {library.type, library.file};
  if (!library.mpirun.empty()) return UseOpenMpi(library, resolved);
  if (asked != nullptr && asked->traits().fabric != library.type->traits().fabric) {
    return InputError("{} is for GPUs, and --backend {} does not use it", Printable(library.file),
                      asked->traits().name);
  }
  resolved.run = WithBackend(resolved.run, library.type->traits().choice);
  resolved.run.gpu.library = library.file;
  return absl::OkStatus();
}

absl::Status CheckLibraries(const JobPlan& plan, const Variant& variant,
                            const ProbedLibraries& found, ResolvedVariant& resolved) {
  NamedLibrary& named = resolved.named;
  if (named.backend == &MpiBackendType()) {
    if (found.mpi_path != named.path) {
      return InputError("{} does not load, and the ranks would use {}; see what ldd says of it",
                        Printable(named.path), Printable(found.mpi_path));
    }
    named.version = found.mpi_version;
  }
  // With a launcher, hosts are taken to have GPUs.
  const bool has_gpu =
      found.has_gpu || (!resolved.launch.launcher.empty() && !found.nccl_path.empty());
  resolved.backends = ExpectBackends(plan, resolved.run.backend,
                                     has_gpu ? &NcclBackendType(found.vendor) : nullptr);
  const BackendType& used = *resolved.backends.device;
  if (TakesNcclSettings(used.traits())) {
    CR_RETURN_IF_ERROR(CheckNccl(found, KindsGivenTo(used, plan, resolved.backends), resolved));
    if (named.backend == &used) named = {&used, found.nccl_path, found.nccl_version};
    resolved.library_files.insert(found.nccl_path);
  }
  resolved.library_files.insert({found.mpi_path, named.path});
  resolved.library_files.erase("");
  NoteWhatIsUnused(variant, resolved);
  return absl::OkStatus();
}

Notes NotesOnUnreadVariables(const Variant& variant, const RankEnvironment& rank) {
  Notes notes;
  if (BackendOn(rank, MpiBackendType()) == nullptr) return notes;
  for (const auto& [name, value] : variant.variables) {
    if (!name.starts_with(kMcaPrefix) || SuggestsSecret(name) ||
        FindSetting(rank.settings, name) != nullptr) {
      continue;
    }
    AddNote(notes, NoteCode::kSettingIneffective,
            name + " has no effect: it is for mpirun, and only the ranks get it; use --launcher",
            name);
  }
  return notes;
}

BackendAssignment ExpectBackends(const JobPlan& plan, BackendChoice choice,
                                 const BackendType* for_gpus) {
  JobNeeds needs = {.for_gpus = for_gpus};
  for (const RankPlan& rank : plan.ranks) {
    for (const PlannedCommunicator& group : rank.communicators) {
      (group.fabric == Fabric::kDevice ? needs.uses_devices : needs.uses_hosts) = true;
    }
  }
  return AssignBackends(choice, needs);
}

std::set<Kind> KindsGivenTo(const BackendType& type, const JobPlan& plan,
                            const BackendAssignment& backends) {
  std::set<Kind> kinds;
  const auto add = [&](const PlannedCall& call, const PlannedCommunicator& group) {
    for (const PlannedOp& planned : call.ops) {
      if (const std::optional<Kind> kind = type.LoweredKind(planned.op, group)) kinds.insert(*kind);
    }
  };
  for (const RankPlan& rank : plan.ranks) ForEachSharedCall(rank, backends.FabricsOf(type), add);
  return kinds;
}

}  // namespace commreplay
