#include "replay/engine/recorded_variables.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "replay/backends/settings/requests.h"

namespace commreplay {
namespace {

// Open MPI's frameworks are listed one by one, because its launcher passes addresses and a
// transport key under the same prefix.
constexpr auto kPrefixes = std::to_array<std::string_view>({"NCCL_",
                                                            "RCCL_",
                                                            "UCX_",
                                                            "UCC_",
                                                            "FI_",
                                                            "OFI_NCCL_",
                                                            "HCOLL_",
                                                            "SHARP_COLL_",
                                                            "PSM2_",
                                                            "COMMREPLAY_MPI_",
                                                            "CUDA_VISIBLE_DEVICES",
                                                            "CUDA_DEVICE_",
                                                            "CUDA_MODULE_LOADING",
                                                            "CUDA_LAUNCH_BLOCKING",
                                                            "OMPI_MCA_btl",
                                                            "OMPI_MCA_pml",
                                                            "OMPI_MCA_mtl",
                                                            "OMPI_MCA_coll",
                                                            "OMPI_MCA_op_",
                                                            "OMPI_MCA_smsc",
                                                            "OMPI_MCA_mpi_",
                                                            "OMPI_MCA_hwloc_base_binding_policy"});

// Set for each run by a launcher, so they would make any two results differ.
constexpr auto kPerRun =
    std::to_array<std::string_view>({"NCCL_COMM_ID", "OMPI_MCA_mpi_oversubscribe"});

}  // namespace

std::map<std::string, std::string> ReadEnvironment() {
  std::map<std::string, std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    if (const size_t equals = text.find('='); equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

std::map<std::string, std::string> SelectRecordedVariables(
    const std::map<std::string, std::string>& environment, std::span<const std::string> requested) {
  std::map<std::string, std::string> recorded;
  for (const auto& variable : environment) {
    const std::string& name = variable.first;
    const bool listed =
        std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); }) &&
        std::ranges::count(kPerRun, name) == 0;
    if ((listed || std::ranges::count(requested, name) > 0) && !SuggestsSecret(name)) {
      recorded.insert(variable);
    }
  }
  return recorded;
}

}  // namespace commreplay
