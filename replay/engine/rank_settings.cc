#include "replay/engine/rank_settings.h"

#include <algorithm>
#include <array>
#include <functional>

#include "replay/backends/mpi/settings/mca_settings.h"
#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/backends/nccl/settings/nccl_settings.h"
#include "replay/coordinator/mca_parameters.h"
#include "replay/engine/rank_differences.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// The kinds of call that each library is given, on any rank.
struct JobKinds {
  std::set<Kind> nccl;
  MpiCallForms mpi;
};

bool AllEqual(const std::vector<Elements>& shares) {
  return std::ranges::adjacent_find(shares, std::not_equal_to()) == shares.end();
}

absl::StatusOr<JobKinds> LearnJobKinds(const RankPlan& plan, const FabricAssignment& fabrics,
                                       MpiWorld& world) {
  JobKinds kinds;
  for (const PlannedCall& call : plan.calls) {
    const PlannedCommunicator& communicator = plan.communicators[call.communicator];
    // A library chooses no algorithm for one rank.
    if (communicator.size() < 2) continue;
    const bool on_nccl = std::ranges::count(fabrics.nccl, communicator.fabric) > 0;
    for (const PlannedOp& planned : call.ops) {
      if (!on_nccl) {
        (call.blocking ? kinds.mpi.blocking : kinds.mpi.non_blocking)
            .insert(KindGivenToMpi(planned.op.kind, communicator));
      } else if (const auto kind = KindGivenToNccl(planned.op)) {
        kinds.nccl.insert(*kind);
      }
    }
  }
  const std::array sets = {&kinds.nccl, &kinds.mpi.blocking, &kinds.mpi.non_blocking};
  std::vector<int64_t> present(sets.size() * kKindCount);
  const auto kind_at = [](size_t i) { return static_cast<Kind>(i % kKindCount); };
  for (size_t i = 0; i < present.size(); ++i) {
    present[i] = sets[i / kKindCount]->contains(kind_at(i)) ? 1 : 0;
  }
  CR_RETURN_IF_ERROR(world.Max(present));
  for (size_t i = 0; i < present.size(); ++i) {
    if (present[i] != 0) sets[i / kKindCount]->insert(kind_at(i));
  }
  return kinds;
}

}  // namespace

std::optional<Kind> KindGivenToNccl(const Op& op) {
  if (op.kind == Kind::kBarrier) return Kind::kAllReduce;
  if (op.input == Elements(0) && op.output == Elements(0)) return std::nullopt;
  const bool uneven = op.splits && !(AllEqual(op.splits->input) && AllEqual(op.splits->output));
  if (uneven && op.kind == Kind::kAllGather) return Kind::kBroadcast;
  if (uneven && op.kind == Kind::kReduceScatter) return Kind::kReduce;
  return op.kind;
}

Kind KindGivenToMpi(Kind kind, const PlannedCommunicator& communicator) {
  const bool as_gloo_does = kind == Kind::kReduceScatter && communicator.fabric == Fabric::kHost;
  return as_gloo_does ? Kind::kAllReduce : kind;
}

absl::StatusOr<VettedSettings> VetRankSettings(const RequestedVariables& variables,
                                               const RankPlan& plan,
                                               const FabricAssignment& fabrics,
                                               const BackendInfo* nccl, const GpuOptions& gpu,
                                               MpiWorld& world) {
  CR_ASSIGN_OR_RETURN(const JobKinds kinds, LearnJobKinds(plan, fabrics, world));
  VettedSettings vetted =
      nccl == nullptr ? VetUnusedNcclSettings(variables)
                      : VetNcclSettingsHere(variables, nccl->library_path,
                                            {.release = ParseNcclRelease(nccl->library_version),
                                             .kinds = kinds.nccl,
                                             .gpu = gpu,
                                             .host_count = world.host_count()});
  if (!fabrics.mpi.empty()) {
    const McaParameters parameters = ReadMcaParameters();
    VettedSettings mca = VetMcaSettings(variables, ReadMcaFiles(parameters), parameters, kinds.mpi);
    std::ranges::move(mca.settings, std::back_inserter(vetted.settings));
    std::ranges::move(mca.findings, std::back_inserter(vetted.findings));
  }
  return vetted;
}

absl::StatusOr<std::vector<SettingFinding>> CompareRankSettings(std::span<const Setting> settings,
                                                                std::string host, MpiWorld& world) {
  const SharedSettings own = SelectSharedSettings(std::move(host), settings);
  std::string text;
  for (const auto& [name, value] : own.values) text += name + '\0' + value + '\0';
  // Unlike Abseil's, this hash is the same in every process.
  const auto digest = static_cast<int64_t>(std::hash<std::string>()(text));
  std::array<int64_t, 2> extremes = {digest, ~digest};
  CR_RETURN_IF_ERROR(world.Max(extremes));
  if (extremes[0] == ~extremes[1]) return std::vector<SettingFinding>();
  return CompareAcrossRanks(own, world);
}

}  // namespace commreplay
