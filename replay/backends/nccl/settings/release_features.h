#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_RELEASE_FEATURES_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_RELEASE_FEATURES_H_

#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/nccl/settings/nccl_release.h"

namespace commreplay {

// Of a library that has all the functions of its release.
inline NcclFeatures FeaturesOfRelease(NcclRelease release, GpuVendor vendor) {
  const bool is_rccl = vendor == GpuVendor::kAmd;
  return {.name = LibraryName(vendor),
          .release = release,
          .most_channels = MostChannels(release, vendor),
          .send_recv = release >= nccl_since::kSendRecv,
          .repeated_peer = release >= nccl_since::kRepeatedPeer,
          .bfloat16 = release >= nccl_since::kBfloat16,
          .average = release >= nccl_since::kAverage,
          // On MI300, RCCL takes them for the FNUZ encodings.
          .float8 = release >= nccl_since::kFloat8 && !is_rccl,
          // RCCL had these three long before NCCL.
          .all_to_all = release >= (is_rccl ? nccl_since::kSendRecv : nccl_since::kAllToAll),
          .registration = release >= nccl_since::kRegistration,
          .windows = release >= nccl_since::kWindows};
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_RELEASE_FEATURES_H_
