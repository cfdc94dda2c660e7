#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_TEXT_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_TEXT_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "trace_schema/model/units.h"

namespace commreplay {

// "512 B", "1.50 MiB".
std::string FormatBytes(Bytes size);

// "12.3 us", "4.56 ms", "7.89 s".
std::string FormatMicros(double micros);

// "0-3, 8", shortened if there are many runs.
std::string FormatRankList(std::span<const GlobalRank> ranks);

// "rank 3" or "ranks 0-3, 8".
std::string FormatRanks(std::span<const GlobalRank> ranks);

// "1 call", "2 calls".
std::string Counted(int64_t count, std::string_view noun);

// The last place up to `at` where UTF-8 text can be cut between two characters.
size_t CharacterBoundary(std::string_view text, size_t at);

// Makes text from a trace safe for a terminal: control characters and invalid UTF-8 become \xNN.
std::string Printable(std::string_view text);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_TEXT_H_
