#ifndef COMMREPLAY_REPLAY_ENGINE_DATA_PATTERN_H_
#define COMMREPLAY_REPLAY_ENGINE_DATA_PATTERN_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "trace_schema/model/op.h"

// The values of a verifying iteration. A share of a buffer repeats a pattern, which a seed names.

namespace commreplay {

using Pattern = std::vector<std::byte>;

// In elements. Prime, so that data moved by whole blocks or shares does not match by chance.
inline constexpr int64_t kPatternLength = 1021;

// Each function gives as much of its pattern as a share of `count` elements needs.

// For data that is only moved.
Pattern MovedPattern(uint64_t seed, DataType type, Elements count);

// The members' inputs are chosen so that every partial result is exact in the type, in any order.
// Where the type is too narrow for all to count, a different few count for each element.
Pattern ContributedPattern(uint64_t seed, const Op& op, int group_size, GroupRank member,
                           Elements count);
Pattern ReducedPattern(uint64_t seed, const Op& op, int group_size, Elements count);

// For messages.
std::string FormatElement(DataType type, const std::byte* element);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_DATA_PATTERN_H_
