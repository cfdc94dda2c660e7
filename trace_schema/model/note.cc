#include "trace_schema/model/note.h"

#include <algorithm>
#include <utility>

namespace commreplay {

void AddNote(Notes& notes, std::string_view kind, std::string message) {
  Note note{std::string(kind), std::move(message)};
  if (std::ranges::find(notes, note) == notes.end()) notes.push_back(std::move(note));
}

void AddNotes(Notes& notes, const Notes& more) {
  for (const Note& note : more) AddNote(notes, note.kind, note.message);
}

}  // namespace commreplay
