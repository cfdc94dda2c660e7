#include "trace_schema/workload_file/private_notes.h"

#include <algorithm>

#include "absl/strings/ascii.h"

namespace commreplay {
namespace {

bool HasFileExtension(std::string_view text) {
  return std::ranges::adjacent_find(text, [](char first, char second) {
           return first == '.' && absl::ascii_isalpha(second);
         }) != text.end();
}

bool MayBePrivate(const Workload& workload, const Note& note) {
  const std::string& text = note.message;
  return note.kind == note_kind::kRepaired || note.kind == note_kind::kSkipped ||
         text.find_first_of("/\\\"") != std::string::npos || text.find("::") != std::string::npos ||
         HasFileExtension(text) || std::ranges::any_of(workload.ranks, [&](const RankTrace& trace) {
           return !trace.source.empty() && text.find(trace.source) != std::string::npos;
         });
}

std::string PublicText(const Note& note) {
  if (note.kind == note_kind::kRepaired) return "Damage in the original files was repaired.";
  if (note.kind == note_kind::kSkipped) return "Parts of the original input were skipped.";
  if (note.kind == note_kind::kNotReplayed)
    return "Some of the job's communication is not replayed.";
  return "A note that named one of the original files or operators is left out.";
}

}  // namespace

Notes WithoutPrivateText(const Workload& workload) {
  Notes notes;
  for (const Note& note : workload.notes) {
    AddNote(notes, note.kind, MayBePrivate(workload, note) ? PublicText(note) : note.message);
  }
  return notes;
}

}  // namespace commreplay
