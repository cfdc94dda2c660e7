#ifndef COMMREPLAY_REPLAY_REPORT_RESULT_DOCUMENT_H_
#define COMMREPLAY_REPLAY_REPORT_RESULT_DOCUMENT_H_

#include "replay/result/partial_run.h"

namespace commreplay {

inline std::string ResultDocument(Result result, const std::optional<Shortfall>& partial) {
  result.partial = partial;
  return EncodeDocument(result);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_RESULT_DOCUMENT_H_
