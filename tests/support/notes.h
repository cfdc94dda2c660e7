#ifndef COMMREPLAY_TESTS_SUPPORT_NOTES_H_
#define COMMREPLAY_TESTS_SUPPORT_NOTES_H_

#include <string>

#include "gmock/gmock.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {

MATCHER_P(IsNote, code, std::string(Name(code))) { return arg.code == code; }

// For a list of notes.
inline auto Noted(NoteCode code) { return testing::Contains(IsNote(code)); }

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_SUPPORT_NOTES_H_
