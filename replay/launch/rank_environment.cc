#include "replay/launch/rank_environment.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "fmt/format.h"
#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/settings/requests.h"
#include "replay/os/child_process.h"

namespace commreplay {
namespace {

constexpr auto kLoaderPaths = std::to_array<std::string_view>({"LD_LIBRARY_PATH", "LD_PRELOAD"});

constexpr auto kTravellingPrefixes = std::to_array<std::string_view>(
    {"NCCL_", "RCCL_", "MSCCL", "OFI_", "CUDA_",  "CUPTI_",    "GDRCOPY_", "HIP_",   "HSA_",
     "ROCR_", "ROCM_", "AMD_",  "GPU_", "FI_",    "UCX_",      "UCC_",     "HCOLL_", "SHARP_",
     "PSM2_", "PSM3_", "MLX5_", "IBV_", "RDMAV_", "OMPI_MCA_", "OPAL_"});

// Among those, what belongs to one host or one process, or to the launch that this one is in.
constexpr auto kStayingPrefixes = std::to_array<std::string_view>(
    {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
     "CUDA_MPS_", "NCCL_HOSTID", "NCCL_COMM_ID", "NCCL_MNNVL_UUID", "NCCL_MNNVL_CLIQUE_ID",
     "OMPI_MCA_orte_", "OMPI_MCA_ess", "OMPI_MCA_pmix", "OMPI_MCA_initial_wdir"});

// The rank's own entries stay in front.
constexpr char kAppendFunction[] = R"(append() {
  eval "own=\$$1"
  case ":$own:" in *:"$2":*) ;; *) export "$1=${own:+$own:}$2" ;; esac
}
)";

bool IsLoaderPath(std::string_view name) { return std::ranges::count(kLoaderPaths, name) > 0; }

bool Travels(const std::string& name) {
  const auto starts = [&](std::string_view prefix) { return name.starts_with(prefix); };
  const auto suits_shell = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; };
  // Open MPI 5 does not start without HOME.
  return IsLoaderPath(name) || name == kPyTorchVariable || name == "HOME" ||
         (std::ranges::any_of(kTravellingPrefixes, starts) &&
          std::ranges::none_of(kStayingPrefixes, starts) &&
          std::ranges::all_of(name, suits_shell) && !SuggestsSecret(name));
}

}  // namespace

Variables VariablesForRanks(const Variables& environment) {
  Variables travelling = environment;
  std::erase_if(travelling, [](const auto& variable) { return !Travels(variable.first); });
  return travelling;
}

std::string ScriptWithDefaults(const Variables& defaults) {
  std::string script = kAppendFunction;
  for (const auto& [name, value] : defaults) {
    if (!IsLoaderPath(name)) {
      script +=
          fmt::format("[ \"${{{0}+set}}\" ] || export {0}={1}\n", name, QuotedForShell(value));
      continue;
    }
    for (const absl::string_view entry : absl::StrSplit(value, ':', absl::SkipEmpty()))
      script += fmt::format("append {} {}\n", name, QuotedForShell(entry));
  }
  return script + "exec \"$@\"\n";
}

}  // namespace commreplay
