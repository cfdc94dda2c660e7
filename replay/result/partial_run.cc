#include "replay/result/partial_run.h"

#include "absl/strings/str_replace.h"
#include "fmt/core.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {

std::string Shortfall::Count() const {
  return fmt::format("{} of {}", finished, Counted(requested, "iteration"));
}

void NoteShortfall(const std::optional<Shortfall>& shortfall, Notes& notes) {
  if (!shortfall) return;
  const std::string cause =
      absl::StrReplaceAll(shortfall->cause, {{":\n  ", ": "}, {"\n  ", "; "}, {"\n", "; "}});
  notes.insert(notes.begin(),
               MakeNote(NoteCode::kPartialResult,
                        fmt::format("Partial result: {} finished. The run ended early: {}.",
                                    shortfall->Count(), cause)));
}

}  // namespace commreplay
