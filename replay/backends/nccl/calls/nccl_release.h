#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_NCCL_RELEASE_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_NCCL_RELEASE_H_

#include <compare>
#include <string>

#include "fmt/core.h"

namespace commreplay {

struct NcclRelease {
  int major = 0;
  int minor = 0;
  int patch = 0;

  // From ncclGetVersion, whose code gained a digit with 2.9.
  static constexpr NcclRelease FromCode(int code) {
    const int scale = code < 10000 ? 1000 : 10000;
    return {code / scale, code % scale / 100, code % 100};
  }

  std::string Text() const { return fmt::format("{}.{}.{}", major, minor, patch); }

  friend constexpr auto operator<=>(const NcclRelease&, const NcclRelease&) = default;
};

// The first release that has each feature.
namespace nccl_since {
inline constexpr NcclRelease kAbort{2, 4, 2};
inline constexpr NcclRelease kSendRecv{2, 7, 3};
// Before it, a second send to a peer in one group silently takes the place of the first.
inline constexpr NcclRelease kRepeatedPeer{2, 8, 3};
inline constexpr NcclRelease kBfloat16{2, 10, 3};
inline constexpr NcclRelease kAverage{2, 10, 3};
inline constexpr NcclRelease kFloat8{2, 24, 3};
inline constexpr NcclRelease kAllToAll{2, 28, 3};  // With gather and scatter.
}  // namespace nccl_since

// What the loaded library can do. Never decided by the header of the build.
struct NcclFeatures {
  NcclRelease release;
  bool send_recv = false;
  bool repeated_peer = false;
  bool bfloat16 = false;
  bool average = false;
  bool float8 = false;
  // With gather and scatter.
  bool all_to_all = false;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_NCCL_RELEASE_H_
