#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_SETTINGS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_SETTINGS_H_

#include <map>
#include <span>
#include <string>
#include <vector>

#include "replay/backends/nccl/settings/nccl_context.h"
#include "replay/backends/settings/finding.h"
#include "replay/backends/settings/requests.h"

namespace commreplay {

// What NCCL will make of `variables` and of its configuration `files`, the strongest first.
// Settings come by name, each before those that it overrides. Looks at nothing but its arguments;
// nccl_installation.h supplies them for this host.
VettedSettings VetNcclSettings(const RequestedVariables& variables,
                               std::span<const SettingsFile> files, const NcclContext& context);

// For a run that never loads NCCL: the settings that --env gave in vain.
VettedSettings VetUnusedNcclSettings(const RequestedVariables& variables);

// Takes in the values that the library said it read.
void ConfirmNcclSettings(const std::map<std::string, std::string>& read,
                         std::vector<Setting>& settings);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_SETTINGS_H_
