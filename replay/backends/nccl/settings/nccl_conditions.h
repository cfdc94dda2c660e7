#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_CONDITIONS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_CONDITIONS_H_

#include "replay/backends/nccl/settings/nccl_context.h"
#include "replay/backends/settings/finding.h"

namespace commreplay {

// What a setting needs in order to have an effect, and how to give it that.
struct Lack {
  std::string need;
  std::string remedy;
};

// The values are NCCL's own, of NCCL_CTA_POLICY and of the communicator's field alike.
enum class CtaPolicy : uint8_t { kDefault, kEfficiency, kZero };

std::optional<Lack> RegistrationLackedBy(CtaPolicy policy, const GpuOptions& gpu);

// Finds settings that are valid but need something that this run lacks, or that disturb it.
// `vetted` holds each name at most once, with its effective value, which this may take away.
void CheckNcclConditions(const NcclContext& context, VettedSettings& vetted);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_CONDITIONS_H_
