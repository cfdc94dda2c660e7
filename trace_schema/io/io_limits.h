#ifndef COMMREPLAY_TRACE_SCHEMA_IO_IO_LIMITS_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_IO_LIMITS_H_

#include <cstdint>

namespace commreplay {

// Limits on a file, far above any real trace. They bound the memory and time that bad input costs.

// Arrays and objects inside one another, within one event or top-level value.
inline constexpr int kMaxJsonDepth = 256;
// One event, one top-level value that is kept, any one string, or one run of white space.
inline constexpr int64_t kMaxJsonValueBytes = int64_t{64} << 20;

// Compression and archives inside one another: a .json.gz in a .tar.gz has three layers.
inline constexpr int kMaxContainerLayers = 6;
// A file may unpack to kFreeUnpackedBytes plus kMaxUnpackedRatio times its own size, and never to
// more than kMaxUnpackedBytes. Real traces shrink 10 to 100 times.
inline constexpr int64_t kFreeUnpackedBytes = int64_t{1} << 30;
inline constexpr int64_t kMaxUnpackedRatio = 500;
inline constexpr int64_t kMaxUnpackedBytes = int64_t{1} << 40;
// The history that a zstd frame may ask for, as a power of two: the zstd tool's own default limit.
inline constexpr int kMaxZstdWindowLog = 27;

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_IO_LIMITS_H_
