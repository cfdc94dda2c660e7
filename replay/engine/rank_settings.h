#ifndef COMMREPLAY_REPLAY_ENGINE_RANK_SETTINGS_H_
#define COMMREPLAY_REPLAY_ENGINE_RANK_SETTINGS_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/backend_info.h"
#include "replay/backends/gpu_options.h"
#include "replay/backends/settings/finding.h"
#include "replay/backends/settings/requests.h"
#include "replay/coordinator/mpi_world.h"
#include "replay/engine/backend_choice.h"
#include "replay/plan/rank_plan.h"

namespace commreplay {

// Nothing for an operation that NCCL discards.
std::optional<Kind> KindGivenToNccl(const Op& op);
Kind KindGivenToMpi(Kind kind, const PlannedCommunicator& communicator);

// All ranks call the rest together.

// The settings of the libraries that will run this rank's calls, judged against the whole job's.
// `nccl` describes the library that is loaded, or is null if none is.
absl::StatusOr<VettedSettings> VetRankSettings(const RequestedVariables& variables,
                                               const RankPlan& plan,
                                               const FabricAssignment& fabrics,
                                               const BackendInfo* nccl, const GpuOptions& gpu,
                                               MpiWorld& world);

// The differences between ranks, on rank 0. Where there are none, only a digest is exchanged.
absl::StatusOr<std::vector<SettingFinding>> CompareRankSettings(std::span<const Setting> settings,
                                                                std::string host, MpiWorld& world);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_RANK_SETTINGS_H_
