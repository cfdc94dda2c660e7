#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_NCCL_LISTS_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_NCCL_LISTS_H_

#include <optional>
#include <string>
#include <string_view>

#include "replay/backends/nccl/settings/nccl_context.h"
#include "replay/backends/settings/finding.h"
#include "replay/result/experiment/tuning.h"

namespace commreplay {

// NCCL_ALGO, NCCL_PROTO and NCCL_SYM_KERNEL as the real job would meet them: it makes calls that
// the trace lacks, of any collective, type and reduce op, on communicators of any shape. Each
// function judges the variables of a `point`, which override those of `base`.

bool IsNcclList(std::string_view name);

// Some call would have no algorithm, or no protocol.
std::optional<SettingFinding> FindStrandedCalls(const NcclContext& context, const VariableMap& base,
                                                const VariableMap& point);

// A protocol is allowed again that `base` excludes, as AWS's plugin does where LL corrupts data.
std::optional<SettingFinding> FindWidenedProtocols(const NcclContext& context,
                                                   const VariableMap& base,
                                                   const VariableMap& point);

// An Amendment. Where the release takes a list for each collective, it keeps the lists of `base`
// for those that the point does not name, and gives an algorithm to each that would lack one.
std::string AmendNcclLists(const NcclContext& context, const VariableMap& base, VariableMap& point);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_NCCL_LISTS_H_
