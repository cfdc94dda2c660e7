#ifndef COMMREPLAY_REPLAY_DOCTOR_PLUGIN_CHECK_H_
#define COMMREPLAY_REPLAY_DOCTOR_PLUGIN_CHECK_H_

#include <span>
#include <string>

#include "replay/backends/gpu_options.h"
#include "replay/backends/settings/setting.h"
#include "replay/doctor/finding.h"

namespace commreplay {

// Loads the net, tuner and profiler plugins that NCCL would under `settings`, and says which
// interfaces they export and whether the library at `nccl_path` knows those. None is started.
Findings CheckPlugins(std::span<const Setting> settings, const std::string& nccl_path,
                      GpuVendor vendor);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_DOCTOR_PLUGIN_CHECK_H_
