#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_CONF_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_CONF_H_

#include <vector>

#include "replay/backends/nccl/settings/nccl_release.h"
#include "replay/backends/settings/finding.h"
#include "replay/backends/settings/requests.h"

namespace commreplay {

struct NcclConf {
  // What `release` takes from the file, in its order, with values as it takes them but for
  // credentials.
  std::vector<Setting> settings;
  // Lines that were meant as settings, but that it passes over; and why.
  VettedSettings lost;
};

NcclConf ParseNcclConf(const SettingsFile& file, NcclRelease release);

// The first releases that take NCCL_CONF_FILE; that drop a line's carriage return, and find the
// user's file through HOME rather than the password database.
inline constexpr NcclRelease kConfFileVariable{2, 23, 4};
inline constexpr NcclRelease kPortableConf{2, 30, 3};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_CONF_H_
