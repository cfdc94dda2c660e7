#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_MIX_SEED_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_MIX_SEED_H_

#include <cstdint>

namespace commreplay {

// A seed for a part of what `seed` names: that output of SplitMix64. It is the same in every run.
constexpr uint64_t MixSeed(uint64_t seed, int64_t part) {
  uint64_t mixed = seed + 0x9e3779b97f4a7c15 * (static_cast<uint64_t>(part) + 1);
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return mixed ^ (mixed >> 31);
}

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_MIX_SEED_H_
