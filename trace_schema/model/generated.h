#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_GENERATED_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_GENERATED_H_

#include "trace_schema/model/note.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {

// Labels a job that a program made up.
inline void AddGeneratedNote(Notes& notes) {
  AddNote(notes, NoteCode::kGeneratedJob,
          "This job is generated, not recorded: no size or time in it is a measurement.");
}

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_GENERATED_H_
