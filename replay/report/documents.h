#ifndef COMMREPLAY_REPLAY_REPORT_DOCUMENTS_H_
#define COMMREPLAY_REPLAY_REPORT_DOCUMENTS_H_

#include <string>

#include "replay/result/inspection.h"
#include "replay/result/result.h"

namespace commreplay {

// The JSON that --json prints, for programs that use the library.

inline std::string ResultDocument(const Result& result) { return EncodeDocument(result); }

inline std::string InspectionDocument(const Inspection& inspection) {
  return EncodeDocument(inspection);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_DOCUMENTS_H_
