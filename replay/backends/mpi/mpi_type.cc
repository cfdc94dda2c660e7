#include <algorithm>
#include <array>
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "replay/backends/mpi/mpi_backend.h"
#include "replay/backends/mpi/settings/mca_names.h"
#include "replay/backends/mpi/settings/mca_settings.h"
#include "replay/coordinator/mca_parameters.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// The frameworks are listed one by one, because the launcher passes addresses and a transport key
// under the same prefix.
constexpr auto kMpiVariables = std::to_array<std::string_view>(
    {"COMMREPLAY_MPI_", "OMPI_MCA_btl", "OMPI_MCA_pml", "OMPI_MCA_mtl", "OMPI_MCA_coll",
     "OMPI_MCA_op_", "OMPI_MCA_smsc", "OMPI_MCA_mpi_", "OMPI_MCA_hwloc_base_binding_policy"});

absl::StatusOr<Elements> ReadCountLimit() {
  constexpr const char* kName = "COMMREPLAY_MPI_COUNT_LIMIT";
  const char* text = std::getenv(kName);
  if (text == nullptr) return kMpiCountLimit;
  if (int limit = 0; absl::SimpleAtoi(text, &limit) && limit > 0) return Elements(limit);
  return InputError("{} must be a whole number from 1 to {}", kName, kMpiCountLimit);
}

class MpiType final : public BackendType {
 public:
  MpiType()
      : BackendType({.choice = BackendChoice::kMpi,
                     .name = "mpi",
                     .title = "MPI",
                     .version_has_title = true,
                     .variable_prefixes = kMpiVariables,
                     .launcher_variable = "OMPI_MCA_mpi_oversubscribe",
                     .installed_settings_file = "openmpi-mca-params.conf"}) {}

  absl::StatusOr<std::unique_ptr<Backend>> Open(const GpuOptions& /*gpu*/, ControlPlane& world,
                                                CallBoard& board) const override {
    // All ranks take the least limit, so that they cut a large call alike.
    const absl::StatusOr<Elements> own = ReadCountLimit();
    std::array<int64_t, 1> negated = {-own.value_or(kMpiCountLimit).value()};
    CR_RETURN_IF_ERROR(world.Max(negated));
    CR_RETURN_IF_ERROR(own.status());
    return CreateMpiBackend(world, board, Elements(-negated[0]));
  }

  std::optional<Kind> LoweredKind(const Op& op,
                                  const PlannedCommunicator& communicator) const override {
    const bool as_gloo_does =
        op.kind == Kind::kReduceScatter && communicator.fabric == Fabric::kHost;
    return as_gloo_does ? Kind::kAllReduce : op.kind;
  }

  VettedSettings VetSettings(const RequestedVariables& variables, const BackendInfo& /*loaded*/,
                             const BackendUse& use) const override {
    const McaParameters parameters = ReadMcaParameters();
    return VetMcaSettings(variables, ReadMcaFiles(parameters), parameters,
                          MpiCallForms{use.blocking, use.non_blocking});
  }

  void FinishSettings(const BackendInfo& /*info*/, std::vector<Setting>& settings) const override {
    DropLaunchDefaults(settings);
  }

  std::optional<Sharing> SharingOf(const std::string& variable) const override {
    if (!variable.starts_with(kMcaPrefix)) return std::nullopt;
    const auto has_any = [&](std::initializer_list<const char*> parts) {
      return std::ranges::any_of(
          parts, [&](const char* part) { return absl::StrContains(variable, part); });
    };
    if (has_any({"_if_include", "_if_exclude", "_devices", "_verbose", "_port_", "_directory",
                 "mpi_yield_when_idle", "btl_vader_", "btl_sm_"})) {
      return Sharing::kPerRank;
    }
    const bool steers_collectives =
        variable == "OMPI_MCA_coll" ||
        (variable.starts_with("OMPI_MCA_coll_") &&
         has_any({"_algorithm", "_use_dynamic_rules", "_priority", "_enable"}));
    return steers_collectives ? Sharing::kMustMatch : Sharing::kMayDiffer;
  }
};

}  // namespace

const BackendType& MpiBackendType() {
  static const auto* const type = new MpiType();
  return *type;
}

}  // namespace commreplay
