#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_CHECKS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_CHECKS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "replay/backends/nccl/settings/nccl_context.h"
#include "replay/backends/settings/finding.h"

// What VetNcclSettings checks: each value, what it needs, and the choices that the values leave.

namespace commreplay {

// The number that NCCL reads from any text. Nothing where it keeps its default.
std::optional<int64_t> ReadNcclInteger(const std::string& text);

// What the library makes of one setting taken alone, which it is known to read.
std::optional<std::string> EffectiveNcclValue(const Setting& setting, const NcclContext& context,
                                              std::vector<SettingFinding>& findings);

// How to mend `word`, which is none of `words`.
std::string RemedyForWord(const std::string& word, const std::vector<std::string>& words);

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

// Judges NCCL_ALGO, NCCL_PROTO and NCCL_SYM_KERNEL, of which `vetted` holds at most one each,
// against the release and the kinds of call. Corrects their effective values.
void CheckNcclSelection(const NcclContext& context, VettedSettings& vetted);

inline constexpr int64_t kDefaultNcclBuffer = 4 << 20;

// Chunks that NCCL does not clamp to the slot that they are written to. Only large calls fill a
// chunk, so a run that verifies does not clear a setting. `settings` have their effective values.
// NVLS is assumed to be there unless they turn it off.
std::vector<SettingFinding> FindNcclOverruns(const NcclContext& context,
                                             const std::vector<Setting>& settings);
// The one of those that needs NVLSTree.
std::optional<SettingFinding> FindNvlsTreeOverrun(const NcclContext& context,
                                                  const std::vector<Setting>& settings);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_CHECKS_H_
