#include "trace_schema/model/note.h"

#include <algorithm>
#include <array>
#include <utility>

#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

enum class Audience : uint8_t { kPublic, kPrivate };

struct NoteType {
  std::string_view name;
  std::string_view kind;
  Severity severity;
  Audience audience;
};

constexpr std::array kNoteTypes = {
#define CR_NOTE_TYPE(enumerator, name, kind, severity, audience) \
  NoteType{name, kind, Severity::severity, Audience::audience},
    CR_NOTE_CODES(CR_NOTE_TYPE)
#undef CR_NOTE_TYPE
};

const NoteType& TypeOf(NoteCode code) { return kNoteTypes[static_cast<size_t>(code)]; }

// The first release stored no codes. For the notes that the program acts on, and those whose
// severity is not that of their kind, these words of that release are a part of its formats. They
// never change, however the notes are worded today.
constexpr auto kReleasedWords = std::to_array<std::pair<std::string_view, NoteCode>>({
    {"The dumps hold only the latest calls.", NoteCode::kDumpBufferFull},
    {"The trace names no group for its sends", NoteCode::kMessageGroupsInDoubt},
    {"test doubles: no ", NoteCode::kMockLibraries},
    {"There is no recorded time to compare with", NoteCode::kRecordedTimesMissing},
    {"The recorded transfer time of", NoteCode::kRecordedUpperBound},
    {"(marked ~)", NoteCode::kNearTimingFloor},
    {"although another was asked for", NoteCode::kOtherLibraryNotLoaded},
    {" has no effect", NoteCode::kSettingIneffective},
    {" is not a valid value", NoteCode::kSettingIneffective},
    {"Other work used the cores", NoteCode::kCoresBusy},
    {"so the replayed step does not predict", NoteCode::kPaceWithoutCompute},
    {"before that", NoteCode::kFileSalvaged},
    {"There is no trace of", NoteCode::kRanksInferred},
    {"nearest evenly spaced ranks", NoteCode::kMembersEvenlySpaced},
    {"taken to be of one rank", NoteCode::kSingleRankAssumed},
    {"It is taken to be alone", NoteCode::kSingleRankAssumed},
    {"no step number in common", NoteCode::kNoCommonStep},
    {"lacks the splits of its all-to-alls", NoteCode::kSplitsEstimated},
    {"The dump has no element types", NoteCode::kTypesAssumed},
    {"taken to go round a ring", NoteCode::kRingAssumed},
    {"may be far too long", NoteCode::kFarExtrapolation},
    {"Only some ranks have a profiler trace", NoteCode::kSomeRanksUntimed},
    {"A profile holds other calls", NoteCode::kProfileOfOtherCalls},
    {"so none is used", NoteCode::kTimesIncomplete},
    {"the profile lacks their kernels", NoteCode::kKernelsMissing},
    {"Too few rounds", NoteCode::kTooFewRounds},
    {"log every call", NoteCode::kLoggingWhileTimed},
    {"pass between two kernels", NoteCode::kSlowKernelLaunch},
    {"the model's step is", NoteCode::kModelMissesRecording},
    {"lacks the times of compute", NoteCode::kComputeUntimed},
    {"compared with itself", NoteCode::kComparedWithItself},
    {"only a gross change", NoteCode::kLaunchNoiseAssumed},
    {"in which a launch failed", NoteCode::kRoundsLost},
    {"budget ended the search", NoteCode::kSearchCutShort},
    {"Chakra's compute nodes order", NoteCode::kChakraComputeIgnored},
    {"are local copies", NoteCode::kSelfMessages},
    {"compute entries are not replayed", NoteCode::kParamComputeIgnored},
    {"loaded the same library version", NoteCode::kSameLibraryVersion},
    {"and no recorded setting differs", NoteCode::kSameLibrary},
});

NoteCode CodeOfReleasedNote(const Note& note) {
  if (note.kind == "partial") return NoteCode::kPartialResult;
  if (note.kind == "generated") return NoteCode::kGeneratedJob;
  for (const auto& [words, code] : kReleasedWords) {
    if (note.kind == TypeOf(code).kind && note.message.find(words) != std::string::npos)
      return code;
  }
  const bool warns =
      note.kind == "environment" || note.kind == "transformed" || note.kind == "not_replayed";
  return warns ? NoteCode::kReleasedWarning : NoteCode::kReleased;
}

bool IsReleased(const Note& note) {
  return note.code == NoteCode::kReleased || note.code == NoteCode::kReleasedWarning;
}

}  // namespace

std::string_view Name(Severity severity) {
  return severity == Severity::kWarning ? "warning" : "info";
}

std::string_view Name(NoteCode code) { return TypeOf(code).name; }

Severity Note::severity() const { return TypeOf(code).severity; }

Note MakeNote(NoteCode code, std::string message, std::string subject) {
  return {std::string(TypeOf(code).kind), std::move(message), code, std::move(subject)};
}

void AddNote(Notes& notes, Note note) {
  // What the first release stored has no code of its own, and gives way to the same note with one.
  const auto held = std::ranges::find_if(notes, [&](const Note& each) {
    return each == note || (each.message == note.message && (IsReleased(each) || IsReleased(note)));
  });
  if (held == notes.end()) {
    notes.push_back(std::move(note));
  } else if (IsReleased(*held)) {
    *held = std::move(note);
  }
}

void AddNote(Notes& notes, NoteCode code, std::string message, std::string subject) {
  AddNote(notes, MakeNote(code, std::move(message), std::move(subject)));
}

void AddNotes(Notes& notes, const Notes& more) {
  for (const Note& note : more) AddNote(notes, note);
}

bool HasNote(std::span<const Note> notes, NoteCode code) {
  return std::ranges::find(notes, code, &Note::code) != notes.end();
}

Notes Ranked(Notes notes) {
  std::ranges::stable_sort(notes, {},
                           [](const Note& note) { return std::pair(note.severity(), note.code); });
  return notes;
}

Note WithoutPrivateText(const Note& note) {
  if (TypeOf(note.code).audience == Audience::kPublic) return note;
  std::string message = "A note that may name the original files or operators is left out.";
  if (note.kind == "repaired") message = "Damage in the original files was repaired.";
  if (note.kind == "skipped") message = "Parts of the original input were skipped.";
  if (note.kind == "not_replayed") message = "Some of the job's communication is not replayed.";
  return {note.kind, std::move(message), note.code};
}

Note StoredNote(std::string kind, std::string message, std::string_view code, std::string subject,
                Severity severity) {
  const NoteCode unknown =
      severity == Severity::kWarning ? NoteCode::kUncodedWarning : NoteCode::kUncoded;
  Note note = {std::move(kind), std::move(message), unknown, std::move(subject)};
  if (code.empty()) {
    note.code = CodeOfReleasedNote(note);
    if (note.code == NoteCode::kSettingIneffective) {
      note.subject = note.message.substr(0, note.message.find_first_of("= "));
    }
  } else if (const auto known = std::ranges::find(kNoteTypes, code, &NoteType::name);
             known != kNoteTypes.end()) {
    note.code = static_cast<NoteCode>(known - kNoteTypes.begin());
  }
  return note;
}

}  // namespace commreplay
