#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_RANK_IN_NAME_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_RANK_IN_NAME_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "trace_schema/model/units.h"

namespace commreplay {

// The rank that a path shows by convention: the number after the last "rank" or "worker" anywhere
// in it, or else the last number below `limit` that ends a word of the file's name.
std::optional<GlobalRank> RankInName(std::string_view path, int64_t limit);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_RANK_IN_NAME_H_
