#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_NOTE_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_NOTE_H_

#include <string>
#include <string_view>
#include <vector>

namespace commreplay {

// Something assumed, repaired, inferred, dropped or substituted. Notes reach every report.
struct Note {
  // One of the words in `note_kind`.
  std::string kind;
  std::string message;

  friend bool operator==(const Note&, const Note&) = default;
};

namespace note_kind {
inline constexpr std::string_view kAssumed = "assumed";
inline constexpr std::string_view kInferred = "inferred";
inline constexpr std::string_view kRepaired = "repaired";
inline constexpr std::string_view kSkipped = "skipped";
inline constexpr std::string_view kTrimmed = "trimmed";
inline constexpr std::string_view kTransformed = "transformed";
inline constexpr std::string_view kSubstituted = "substituted";
inline constexpr std::string_view kNotReplayed = "not_replayed";
// A limit on what the timings can show.
inline constexpr std::string_view kTiming = "timing";
// A way in which this machine differs from the recorded one, or distorts a run.
inline constexpr std::string_view kEnvironment = "environment";
}  // namespace note_kind

using Notes = std::vector<Note>;

// These skip a note that `notes` already holds, so a fact true of every rank is said once.
void AddNote(Notes& notes, std::string_view kind, std::string message);
void AddNotes(Notes& notes, const Notes& more);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_NOTE_H_
