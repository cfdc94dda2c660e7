#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_FABRICS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_FABRICS_H_

#include <algorithm>
#include <span>

#include "trace_schema/model/fabric.h"

namespace commreplay {

inline bool IsAmong(Fabric fabric, std::span<const Fabric> fabrics) {
  return std::ranges::find(fabrics, fabric) != fabrics.end();
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_FABRICS_H_
