#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_NOTE_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_NOTE_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace commreplay {

// Listed in note_codes.h, with all that depends on it.
enum class NoteCode : uint8_t;

// A warning changes how the answer must be read, and stands above the figures.
enum class Severity : uint8_t { kWarning, kInfo };
std::string_view Name(Severity severity);

// Something assumed, repaired, inferred, dropped or substituted. Notes reach every report. Programs
// act on the code, and never on the message.
struct Note {
  // The family of its code, such as "assumed" or "timing".
  std::string kind;
  std::string message;
  NoteCode code{};
  // The variable that a note on a setting is about.
  std::string subject;

  Severity severity() const;

  friend bool operator==(const Note&, const Note&) = default;
};

using Notes = std::vector<Note>;

// As it is stored: "ranks_inferred".
std::string_view Name(NoteCode code);

Note MakeNote(NoteCode code, std::string message, std::string subject = "");

// These skip a note that `notes` already holds, so a fact true of every rank is said once.
void AddNote(Notes& notes, Note note);
void AddNote(Notes& notes, NoteCode code, std::string message, std::string subject = "");
void AddNotes(Notes& notes, const Notes& more);

bool HasNote(std::span<const Note> notes, NoteCode code);

// The most important first, so the warnings before the rest.
Notes Ranked(Notes notes);

// The note as a vendor may see it: itself, or a sentence in place of a text that may be private.
Note WithoutPrivateText(const Note& note);

// A note as any release stored it. `code` and `subject` are empty where the file has none.
// `severity` counts only for a code of a later release.
Note StoredNote(std::string kind, std::string message, std::string_view code,
                std::string subject = "", Severity severity = Severity::kInfo);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_NOTE_H_
