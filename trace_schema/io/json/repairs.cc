#include "trace_schema/io/json/repairs.h"

#include <string_view>

#include "fmt/format.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

struct Wording {
  std::string_view fault;
  std::string_view action;
};

Wording WordingOf(JsonRepair repair) {
  switch (repair) {
    case JsonRepair::kRawQuote:
      return {"unescaped quote", "kept as text"};
    case JsonRepair::kRawBackslash:
      return {"unescaped backslash character", "kept as text"};
    case JsonRepair::kControlCharacter:
      return {"unescaped control character", "kept as text"};
    case JsonRepair::kInvalidUtf8:
      return {"invalid UTF-8 byte", "replaced by U+FFFD"};
    case JsonRepair::kLoneSurrogate:
      return {"lone UTF-16 surrogate", "replaced by U+FFFD"};
    case JsonRepair::kMissingComma:
      return {"missing comma", "supplied"};
    case JsonRepair::kStrayComma:
      return {"stray comma", "ignored"};
    case JsonRepair::kStrayBrace:
      return {"stray closing brace", "ignored"};
    case JsonRepair::kMissingValue:
      return {"missing value", "read as null"};
    case JsonRepair::kNonFiniteNumber:
      return {"infinite or NaN number", "read as text"};
    case JsonRepair::kHugeInteger:
      return {"oversized integer", "beyond 64 bits, rounded"};
  }
  return {};
}

}  // namespace

void JsonRepairLog::Add(JsonRepair repair, int64_t offset) {
  Tally& tally = tallies_[repair];
  if (tally.count++ == 0) tally.first_offset = offset;
}

void JsonRepairLog::AddNotesTo(Notes& notes) const {
  for (const auto& [repair, tally] : tallies_) {
    const Wording wording = WordingOf(repair);
    AddNote(notes, NoteCode::kJsonRepaired,
            fmt::format("the JSON has {} ({}at byte {}): {}", Counted(tally.count, wording.fault),
                        tally.count > 1 ? "the first " : "", tally.first_offset, wording.action));
  }
}

}  // namespace commreplay
