#include <algorithm>
#include <array>
#include <functional>

#include "absl/strings/match.h"
#include "replay/backends/gpu/cuda_presence.h"
#include "replay/backends/nccl/nccl_backend.h"
#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/backends/nccl/settings/nccl_settings.h"
#include "replay/backends/nccl/settings/nccl_variables.h"

namespace commreplay {
namespace {

constexpr auto kNcclVariablePrefixes = std::to_array<std::string_view>(
    {"NCCL_", "RCCL_", "OFI_NCCL_", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_", "CUDA_MODULE_LOADING",
     "CUDA_LAUNCH_BLOCKING", "GPU_MAX_HW_QUEUES", "HSA_"});

bool AllEqual(const std::vector<Elements>& shares) {
  return std::ranges::adjacent_find(shares, std::not_equal_to()) == shares.end();
}

class NcclType final : public BackendType {
 public:
  NcclType(BackendChoice choice, std::string_view name, GpuVendor vendor)
      : BackendType({.choice = choice,
                     .name = name,
                     .title = LibraryName(vendor),
                     .fabric = Fabric::kDevice,
                     .vendor = vendor,
                     .variable_prefixes = kNcclVariablePrefixes,
                     .launcher_variable = "NCCL_COMM_ID"}) {}

  bool HasHardware() const override { return HostHasGpu(traits().vendor); }

  absl::StatusOr<std::unique_ptr<Backend>> Open(const GpuOptions& gpu, ControlPlane& world,
                                                CallBoard& board) const override {
    return OpenNcclBackend(WithVendor(gpu), world, [&board] { board.Beat(); });
  }

  std::optional<Kind> LoweredKind(const Op& op,
                                  const PlannedCommunicator& /*communicator*/) const override {
    if (op.kind == Kind::kBarrier) return Kind::kAllReduce;
    // NCCL discards an empty collective, but not an empty message.
    const bool is_empty = op.input == Elements(0) && op.output == Elements(0);
    if (is_empty && !Info(op.kind).direct) return std::nullopt;
    const bool uneven = op.splits && !(AllEqual(op.splits->input) && AllEqual(op.splits->output));
    const bool in_parts = uneven || op.per_member;
    if (in_parts && op.kind == Kind::kAllGather) return Kind::kBroadcast;
    if (in_parts && op.kind == Kind::kReduceScatter) return Kind::kReduce;
    return op.kind;
  }

  VettedSettings VetSettings(const RequestedVariables& variables, const BackendInfo& loaded,
                             const BackendUse& use) const override {
    std::set<Kind> kinds = use.blocking;
    kinds.insert(use.non_blocking.begin(), use.non_blocking.end());
    // Containers of one machine are nodes to NCCL.
    int nodes = use.host_count;
    for (const CommunicatorTransports& each : loaded.communicators) {
      nodes = std::max(nodes, each.nodes.value_or(1));
    }
    return VetNcclSettingsHere(variables, loaded.library_path,
                               {.release = ParseNcclRelease(loaded.library_version),
                                .kinds = kinds,
                                .gpu = WithVendor(use.gpu),
                                .host_count = nodes,
                                .after_start = use.after_start});
  }

  VettedSettings VetUnusedSettings(const RequestedVariables& variables) const override {
    return VetUnusedNcclSettings(variables);
  }

  void FinishSettings(const BackendInfo& info, std::vector<Setting>& settings) const override {
    ConfirmNcclSettings(info.settings_read, settings);
  }

  std::optional<Sharing> SharingOf(const std::string& variable) const override {
    if (!LooksLikeNcclVariable(variable)) return std::nullopt;
    if (const NcclVariable* known = FindNcclVariable(variable)) return known->sharing;
    for (const char* own_thing : {"_IFNAME", "_DEV", "_BINDINGS", "_FILE", "_DIR"}) {
      if (absl::StrContains(variable, own_thing)) return Sharing::kPerRank;
    }
    return Sharing::kMayDiffer;
  }

 private:
  GpuOptions WithVendor(GpuOptions gpu) const {
    gpu.vendor = traits().vendor;
    return gpu;
  }
};

}  // namespace

const BackendType& NcclBackendType(GpuVendor vendor) {
  static const auto* const nccl = new NcclType(BackendChoice::kNccl, "nccl", GpuVendor::kNvidia);
  static const auto* const rccl = new NcclType(BackendChoice::kRccl, "rccl", GpuVendor::kAmd);
  return vendor == GpuVendor::kAmd ? *rccl : *nccl;
}

}  // namespace commreplay
