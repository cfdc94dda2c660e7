#include "replay/experiment/trials/variant_resolver.h"

#include "replay/analysis/comparison/comparison.h"
#include "replay/backends/nccl/nccl_backend.h"
#include "replay/backends/settings/requests.h"
#include "replay/experiment/trials/libraries.h"
#include "replay/experiment/trials/variant.h"
#include "replay/launch/launcher.h"
#include "replay/os/environment.h"
#include "trace_schema/io/encoding.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// `value` is as it is shown, which is all that ranks report.
absl::Status CheckVariable(const std::string& name, const std::string& value,
                           const RankEnvironment& rank) {
  if (IsChangedByBackend(name)) return absl::OkStatus();
  const auto found = rank.variables.find(name);
  if (found == rank.variables.end()) return RunError("did not get {}", name);
  if (found->second != value)
    return RunError("had {}={} in place of {}", name, found->second, value);
  const Setting* winner = FindSetting(rank.settings, name);
  if (winner == nullptr || winner->requested == value) return absl::OkStatus();
  return RunError("took {}={} from {}, which outranks the variant", name, winner->requested,
                  winner->source);
}

absl::Status CheckRank(const Variant& variant, const ResolvedVariant& resolved,
                       const RankEnvironment& rank) {
  // Not the variant's own values, since its library may add to the loader's variables.
  for (const auto& [name, value] : resolved.launch.variables) {
    if (!variant.variables.contains(name)) continue;
    CR_RETURN_IF_ERROR(CheckVariable(name, ShownValue(name, value), rank));
  }
  const auto& [backend, path, version] = resolved.named;
  if (backend == nullptr) return absl::OkStatus();
  const BackendInfo* loaded = BackendOn(rank, *backend);
  // A job on GPUs alone has no use for a library of CPU groups, of which a note has warned.
  if (loaded == nullptr)
    return backend->traits().on_gpus() ? RunError("did not use {}", path) : absl::OkStatus();
  // One path can hold different files on different hosts.
  if (loaded->library_path == path && loaded->library_version.starts_with(version)) {
    return absl::OkStatus();
  }
  return RunError("loaded {} ({}) in place of {} ({}); give every host the same files",
                  loaded->library_path, loaded->library_version, path, version);
}

}  // namespace

VariantResolver::VariantResolver(const JobPlan& plan, RunOptions run, LaunchOptions launch)
    : plan_(plan), run_(std::move(run)), launch_(std::move(launch)) {}

absl::StatusOr<const ResolvedVariant*> VariantResolver::Resolve(const Variant& variant) {
  const std::string definition = DefinitionOf(variant);
  if (values_.emplace(definition, variant.variables).first->second != variant.variables) {
    return InputError(
        "two different values have the same fingerprint in {}, so no result could tell them "
        "apart; spell one in another way",
        DefaultName(variant));
  }
  if (const auto known = resolved_.find(definition); known != resolved_.end()) {
    return &known->second;
  }
  absl::StatusOr<ResolvedVariant> resolved = ResolveAnew(variant);
  if (resolved.ok()) return &resolved_.emplace(definition, *std::move(resolved)).first->second;
  return Reworded(resolved.status(), fmt::format("variant {}: {}", Printable(variant.name),
                                                 Message(resolved.status())));
}

absl::StatusOr<Notes> VariantResolver::Vet(std::span<const Variant> variants) {
  std::vector<NotesOfVariant> notes;
  std::map<Fabric, std::string> by_fabric;
  for (const Variant& variant : variants) {
    CR_ASSIGN_OR_RETURN(const ResolvedVariant* resolved, Resolve(variant));
    notes.push_back({variant.name, resolved->notes});
    const BackendTraits& used = resolved->backends.device->traits();
    by_fabric[used.fabric] =
        fmt::format("variant {} would run on {}", Printable(variant.name), used.title);
  }
  if (by_fabric.size() < 2) return MergeNotes(notes);
  return InputError("{}, and {} alone; choose one for both with --backend",
                    by_fabric[Fabric::kDevice], by_fabric[Fabric::kHost]);
}

absl::StatusOr<ResolvedVariant> VariantResolver::ResolveAnew(const Variant& variant) {
  CR_RETURN_IF_ERROR(CheckVariables(variant.variables));
  ResolvedVariant resolved{.run = run_, .launch = launch_};
  resolved.run.show_progress = false;
  for (const auto& [name, value] : variant.variables) resolved.launch.variables[name] = value;
  if (!variant.library.empty()) CR_RETURN_IF_ERROR(UseLibrary(variant.library, resolved));
  resolved.run.gpu.registration = variant.registration.value_or(run_.gpu.registration);
  if (resolved.run.gpu.registration != Registration::kNone) {
    if (resolved.run.backend == BackendChoice::kAuto)
      resolved.run.backend = NcclBackendType(GpuVendor::kNvidia).traits().choice;
    if (const BackendTraits& asked = TypeOf(resolved.run.backend).traits(); !asked.on_gpus()) {
      return InputError("register= is for GPUs, which --backend {} does not use", asked.name);
    }
  }
  // A search has many variants, which differ in nothing that bears on loading.
  Variables for_loading = resolved.launch.variables;
  std::erase_if(for_loading,
                [](const auto& variable) { return IsLibraryVariable(variable.first); });
  const std::string key = Encode(WorkerTask{0, resolved.run, for_loading});
  if (!probed_.contains(key)) {
    CR_ASSIGN_OR_RETURN(ProbedLibraries found, ProbeLibraries(resolved.run, resolved.launch));
    probed_.emplace(key, std::move(found));
  }
  CR_RETURN_IF_ERROR(CheckLibraries(plan_, variant, probed_.at(key), resolved));
  return resolved;
}

const BackendInfo* BackendOn(const RankEnvironment& rank, const BackendType& backend) {
  for (const BackendInfo* used : BackendsOf(rank)) {
    if (FindBackendType(used->name) == &backend) return used;
  }
  return nullptr;
}

absl::StatusOr<Notes> ReadBackVariant(const Variant& variant, const ResolvedVariant& resolved,
                                      std::span<const RankTimings> ranks) {
  for (const RankTimings& rank : ranks) {
    const absl::Status status = CheckRank(variant, resolved, rank.environment);
    if (status.ok()) continue;
    return RunError("rank {} on {} {}", rank.rank, Printable(rank.environment.host),
                    Printable(Message(status)));
  }
  return NotesOnUnreadVariables(variant, ranks.front().environment);
}

}  // namespace commreplay
