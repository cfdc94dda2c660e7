#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_SELECTION_CHECKS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_SELECTION_CHECKS_H_

#include "replay/backends/nccl/settings/nccl_context.h"
#include "replay/backends/settings/finding.h"

namespace commreplay {

// Judges NCCL_ALGO and NCCL_PROTO, of which `vetted` holds at most one each, against the release
// and the kinds of call. Corrects their effective values.
void CheckNcclSelection(const NcclContext& context, VettedSettings& vetted);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_SELECTION_CHECKS_H_
