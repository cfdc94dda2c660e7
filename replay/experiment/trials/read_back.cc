#include "replay/experiment/trials/read_back.h"

#include "replay/backends/mpi/settings/mca_names.h"
#include "replay/backends/settings/finding.h"
#include "replay/backends/settings/requests.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

const BackendInfo* FindBackend(const RankEnvironment& rank, bool mpi) {
  for (const std::optional<BackendInfo>* backend : {&rank.device_backend, &rank.host_backend}) {
    if (*backend && ((*backend)->name == "mpi") == mpi) return &**backend;
  }
  return nullptr;
}

absl::Status CheckLoaded(const BackendInfo* loaded, const std::string& path,
                         const std::string& version) {
  if (loaded == nullptr) return RunError("did not use {}", path);
  // One path can hold different files on different hosts.
  if (loaded->library_path == path && loaded->library_version.starts_with(version)) {
    return absl::OkStatus();
  }
  return RunError("loaded {} ({}) in place of {} ({}); give every host the same files",
                  loaded->library_path, loaded->library_version, path, version);
}

absl::Status CheckVariable(const std::string& name, const std::string& value,
                           const RankEnvironment& rank) {
  // Secrets are not reported, and the back end changes NCCL's log in order to read it.
  if (SuggestsSecret(name) || name.starts_with("NCCL_DEBUG")) return absl::OkStatus();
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
  // Not the variant's own values, since its Open MPI adds to the loader's variables.
  for (const auto& [name, value] : resolved.launch.variables) {
    if (variant.variables.contains(name)) CR_RETURN_IF_ERROR(CheckVariable(name, value, rank));
  }
  const ProbedLibraries& asked = resolved.libraries;
  if (resolved.names_nccl) {
    return CheckLoaded(FindBackend(rank, /*mpi=*/false), asked.nccl_path, asked.nccl_version);
  }
  const BackendInfo* mpi = FindBackend(rank, /*mpi=*/true);
  if (!resolved.names_mpi || mpi == nullptr) return absl::OkStatus();
  return CheckLoaded(mpi, asked.mpi_path, asked.mpi_version);
}

}  // namespace

absl::StatusOr<Notes> ReadBackVariant(const Variant& variant, const ResolvedVariant& resolved,
                                      std::span<const RankTimings> ranks) {
  for (const RankTimings& rank : ranks) {
    const absl::Status status = CheckRank(variant, resolved, rank.environment);
    if (status.ok()) continue;
    return RunError("rank {} on {} {}", rank.rank, Printable(rank.environment.host),
                    Printable(Message(status)));
  }
  Notes notes;
  const RankEnvironment& first = ranks.front().environment;
  if (FindBackend(first, /*mpi=*/true) == nullptr) return notes;
  for (const auto& [name, value] : variant.variables) {
    if (!name.starts_with(kMcaPrefix) || SuggestsSecret(name) ||
        FindSetting(first.settings, name) != nullptr) {
      continue;
    }
    AddNote(notes, NoteCode::kSettingIneffective,
            name + " has no effect: it is for mpirun, and only the ranks get it; use --launcher");
  }
  return notes;
}

}  // namespace commreplay
