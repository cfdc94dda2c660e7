#ifndef COMMREPLAY_REPLAY_SETTINGS_NCCL_CONDITIONS_H_
#define COMMREPLAY_REPLAY_SETTINGS_NCCL_CONDITIONS_H_

#include "replay/settings/finding.h"
#include "replay/settings/nccl_context.h"

namespace commreplay {

// Finds settings that are valid but need something that this run lacks, or that disturb it.
// `vetted` holds each name at most once, with its effective value, which this may take away.
void CheckNcclConditions(const NcclContext& context, VettedSettings& vetted);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SETTINGS_NCCL_CONDITIONS_H_
