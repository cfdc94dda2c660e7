#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_ALGORITHMS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_ALGORITHMS_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "replay/backends/nccl/settings/nccl_release.h"
#include "trace_schema/model/kind.h"

namespace commreplay {

// Words are in the spelling of NCCL_ALGO and NCCL_PROTO.

// From here on the two take "allreduce:tree", and NCCL refuses what it cannot follow.
inline constexpr NcclRelease kStrictSelection{2, 24, 3};
// From here on NCCL_SYM_KERNEL takes such lists too. Once it or NCCL_ALGO is set, a collective that
// any of the three variables mentions has only the algorithms and kernels that are named for it.
inline constexpr NcclRelease kExclusiveSelection{2, 31, 2};

// Whether "allreduce:tree" selects for all-reduces. RCCL takes that form as NCCL does, but numbers
// the prefixes in another order than its collectives, so that it selects for reduces.
constexpr bool SelectsByCollective(NcclRelease release, GpuVendor vendor) {
  return release >= kStrictSelection && vendor == GpuVendor::kNvidia;
}

// The prefix that selects `kind`, as "allreduce"; a barrier is an all-reduce. Nothing for a kind
// that NCCL carries out as sends and receives, to which no algorithm or protocol applies.
std::optional<std::string_view> NcclCollectiveName(Kind kind);

// All that `release` has; those that it has for `kind`. Only Ring and Tree run on any hardware.
std::vector<std::string> NcclAlgorithms(NcclRelease release);
std::vector<std::string> NcclAlgorithms(Kind kind, NcclRelease release);

// Whether one of `algorithms` runs `kind` for every type, reduce op and shape of communicator. NVLS
// and PAT cannot average, for one, and NVLSTree needs several nodes.
bool HasGeneralAlgorithm(Kind kind, const std::vector<std::string>& algorithms);

// All protocols; those that `algorithm` can use.
std::vector<std::string> NcclProtocols();
std::vector<std::string> NcclProtocols(std::string_view algorithm);

// The words of NCCL_SYM_KERNEL in 2.31. Each starts with the name of its collective.
std::vector<std::string> NcclSymmetricKernels();

// What a release makes of a value of NCCL_ALGO, NCCL_PROTO or NCCL_SYM_KERNEL.
struct NcclSelection {
  // By NcclCollectiveName: the words that are left.
  std::map<std::string_view, std::vector<std::string>> allowed;
  // The same, but only for the collectives that the value applies to.
  std::map<std::string_view, std::vector<std::string>> chosen;
  // Those of `chosen` whose list has a word, as a lone "^" has not.
  std::set<std::string_view> mentioned;
  std::vector<std::string> unknown_words;
  std::vector<std::string> unknown_collectives;
  // An entry other than the first names no collective.
  bool lacks_prefix = false;
};

NcclSelection ParseNcclSelection(const std::string& text, const std::vector<std::string>& words,
                                 NcclRelease release);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_ALGORITHMS_H_
