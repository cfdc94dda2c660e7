#include "replay/result/run_result.h"

#include "fmt/format.h"
#include "replay/os/failure.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {

absl::StatusOr<RunResult> DecodeRunResult(const StoredDocument& stored) {
  return stored.Decode<RunResult>("give the result.json of a replay or a bench");
}

void MarkPartial(RunResult& result, const PartialRun& partial) {
  const std::string cause = OnOneLine(partial.cause);
  const Note note =
      MakeNote(NoteCode::kPartialResult,
               fmt::format("Partial result: {} finished. {}: {}.", partial.Count(),
                           partial.finished < partial.requested ? "The run ended early"
                                                                : "The command then failed",
                           cause));
  std::visit(
      [&](auto& each) {
        each.partial = partial;
        each.notes.insert(each.notes.begin(), note);
      },
      result);
}

std::optional<bool> Verified(const RunResult& result) {
  return std::visit([](const auto& each) { return each.verified; }, result);
}

}  // namespace commreplay
