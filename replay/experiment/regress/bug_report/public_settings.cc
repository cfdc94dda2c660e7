#include "replay/experiment/regress/bug_report/public_settings.h"

#include <algorithm>
#include <array>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "replay/backends/nccl/settings/nccl_variables.h"
#include "replay/result/experiment/trial.h"

namespace commreplay {
namespace {

// The starts of names, beyond those that NCCL and its plugins are known to read.
constexpr auto kPublicFamilies = std::to_array<std::string_view>({"CUDA_DEVICE_",
                                                                  "CUDA_LAUNCH_BLOCKING",
                                                                  "CUDA_MODULE_LOADING",
                                                                  "CUDA_VISIBLE_DEVICES",
                                                                  "FI_",
                                                                  "GPU_MAX_HW_QUEUES",
                                                                  "HCOLL_",
                                                                  "HSA_",
                                                                  "OFI_NCCL_",
                                                                  "OMPI_MCA_btl",
                                                                  "OMPI_MCA_coll",
                                                                  "OMPI_MCA_mpi_leave_pinned",
                                                                  "OMPI_MCA_mpi_yield_when_idle",
                                                                  "OMPI_MCA_mtl",
                                                                  "OMPI_MCA_osc",
                                                                  "OMPI_MCA_pml",
                                                                  "PSM2_",
                                                                  "RCCL_",
                                                                  "SHARP_COLL_",
                                                                  "UCC_",
                                                                  "UCX_"});

// Their values are the library's own words, or name network devices.
constexpr auto kTakeWords = std::to_array<std::string_view>({"CUDA_DEVICE_ORDER",
                                                             "CUDA_MODULE_LOADING",
                                                             "FI_PROVIDER",
                                                             "NCCL_ALGO",
                                                             "NCCL_CHECK_MODE",
                                                             "NCCL_CTA_POLICY",
                                                             "NCCL_DEBUG",
                                                             "NCCL_DEBUG_SUBSYS",
                                                             "NCCL_IB_ADDR_FAMILY",
                                                             "NCCL_IB_HCA",
                                                             "NCCL_IB_RAIL_POLICY",
                                                             "NCCL_LAUNCH_MODE",
                                                             "NCCL_NET",
                                                             "NCCL_NETDEVS_POLICY",
                                                             "NCCL_NET_FORCE_MERGE",
                                                             "NCCL_NET_GDR_LEVEL",
                                                             "NCCL_NET_MERGE_LEVEL",
                                                             "NCCL_NET_MERGE_POLICY",
                                                             "NCCL_OOB_NET_IFNAME",
                                                             "NCCL_P2P_LEVEL",
                                                             "NCCL_PROTO",
                                                             "NCCL_SOCKET_FAMILY",
                                                             "NCCL_SOCKET_IFNAME",
                                                             "NCCL_SYM_KERNEL",
                                                             "NCCL_THREAD_THRESHOLDS",
                                                             "OFI_NCCL_PROTOCOL",
                                                             "OMPI_MCA_btl",
                                                             "OMPI_MCA_coll",
                                                             "OMPI_MCA_mtl",
                                                             "OMPI_MCA_osc",
                                                             "OMPI_MCA_pml",
                                                             "UCX_NET_DEVICES",
                                                             "UCX_TLS"});

// Any variable may have these, which say whether a plugin or a feature is in use.
constexpr auto kCommonWords = std::to_array<std::string_view>(
    {"auto", "false", "n", "no", "none", "off", "on", "true", "y", "yes"});

// With one of these in its name, a number tells who or where, and not how.
constexpr auto kIdentifyingWords = std::to_array<std::string_view>(
    {"ADDR", "GUID", "HOSTID", "ID", "JOBID", "KEY", "MAGIC", "PKEY", "UUID"});

bool Identifies(const std::string& variable) {
  const std::vector<std::string> words = absl::StrSplit(absl::AsciiStrToUpper(variable), '_');
  return std::ranges::any_of(
      words, [](const auto& word) { return absl::c_linear_search(kIdentifyingWords, word); });
}

// "-1", "0x10", "64K", or a list such as "0,1,2".
bool IsNumbers(std::string_view value) {
  if (value.starts_with("0x")) {
    return value.find_first_not_of("0123456789abcdefABCDEF", 2) == std::string_view::npos;
  }
  if (value.size() > 1 && std::string_view("kKmMgG").find(value.back()) != std::string_view::npos)
    value.remove_suffix(1);
  return value.find_first_not_of("0123456789,-") == std::string_view::npos;
}

}  // namespace

bool HasPublicName(std::string_view variable) {
  if (!IsPlainText(variable, "_")) return false;
  return FindNcclVariable(variable) != nullptr || OtherReaderOf(variable) == OtherReader::kPlugin ||
         std::ranges::any_of(kPublicFamilies,
                             [&](std::string_view start) { return variable.starts_with(start); });
}

std::string PublicValue(const std::string& variable, const std::string& value) {
  const bool is_public = HasPublicName(variable) && ShownValue(variable, value) == value &&
                         IsPlainText(value, "_-+,;:=^ ") &&
                         (absl::c_linear_search(kTakeWords, variable) ||
                          absl::c_linear_search(kCommonWords, absl::AsciiStrToLower(value)) ||
                          (IsNumbers(value) && !Identifies(variable)));
  return is_public ? value : std::string(kHidden);
}

bool IsPlainText(std::string_view text, std::string_view punctuation) {
  constexpr int kDigitsOfMacAddress = 12;
  int digits = 0;
  for (const char letter : text) {
    if (!absl::ascii_isalnum(letter) && punctuation.find(letter) == std::string_view::npos)
      return false;
    // Colons lie between the digits of an address.
    if (letter != ':') digits = absl::ascii_isxdigit(letter) ? digits + 1 : 0;
    if (digits == kDigitsOfMacAddress) return false;
  }
  return true;
}

}  // namespace commreplay
