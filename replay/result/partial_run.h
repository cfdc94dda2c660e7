#ifndef COMMREPLAY_REPLAY_RESULT_PARTIAL_RUN_H_
#define COMMREPLAY_REPLAY_RESULT_PARTIAL_RUN_H_

#include "replay/result/run_result.h"

namespace commreplay {

using Shortfall = PartialRun;
template <typename T>
void NoteShortfall(const std::optional<Shortfall>& shortfall, T& notes) {
  RunResult result;
  if (shortfall) MarkPartial(result, *shortfall);
  const Notes& added = std::get<Result>(result).notes;
  notes.insert(notes.begin(), added.begin(), added.end());
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_PARTIAL_RUN_H_
