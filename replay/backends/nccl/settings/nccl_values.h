#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_VALUES_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_VALUES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "replay/backends/nccl/settings/nccl_context.h"
#include "replay/backends/settings/finding.h"

namespace commreplay {

// The number that NCCL reads from any text. Nothing where it keeps its default.
std::optional<int64_t> ReadNcclInteger(const std::string& text);

// What the library makes of one setting taken alone, which it is known to read.
std::optional<std::string> EffectiveNcclValue(const Setting& setting, const NcclContext& context,
                                              std::vector<SettingFinding>& findings);

// How to mend `word`, which is none of `words`.
std::string RemedyForWord(const std::string& word, const std::vector<std::string>& words);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_VALUES_H_
