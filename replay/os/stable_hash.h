#ifndef COMMREPLAY_REPLAY_OS_STABLE_HASH_H_
#define COMMREPLAY_REPLAY_OS_STABLE_HASH_H_

#include <cstdint>
#include <string_view>

namespace commreplay {

// FNV-1a, with its last bytes spread over all bits. Results store it, so it never changes.
constexpr uint64_t StableHash(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15;
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_STABLE_HASH_H_
