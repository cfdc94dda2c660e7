#ifndef COMMREPLAY_TRACE_SCHEMA_IO_JSON_REPAIRS_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_JSON_REPAIRS_H_

#include <cstdint>
#include <map>

#include "trace_schema/model/note.h"

namespace commreplay {

enum class JsonRepair {
  kRawQuote,
  kRawBackslash,
  kControlCharacter,
  kInvalidUtf8,
  kLoneSurrogate,
  kMissingComma,
  kStrayComma,
  kStrayBrace,
  kMissingValue,
  kNonFiniteNumber,
  kHugeInteger,
};

// Counts repairs, so that a file gets one note for each kind.
class JsonRepairLog {
 public:
  void Add(JsonRepair repair, int64_t offset);
  void AddNotesTo(Notes& notes) const;

 private:
  struct Tally {
    int64_t count = 0;
    int64_t first_offset = 0;
  };
  std::map<JsonRepair, Tally> tallies_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_JSON_REPAIRS_H_
