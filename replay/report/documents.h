#ifndef COMMREPLAY_REPLAY_REPORT_DOCUMENTS_H_
#define COMMREPLAY_REPLAY_REPORT_DOCUMENTS_H_

#include <string>

#include "replay/analysis/inspection.h"
#include "replay/analysis/result.h"
#include "replay/plan/planner.h"

// The JSON documents. Keys may be added; a key that is there keeps its meaning.

namespace commreplay {

inline constexpr int kDocumentFormatVersion = 1;

// The version of this build, such as "0.1.0".
std::string ProgramVersion();

std::string ResultDocument(const Result& result);
std::string InspectionDocument(const Inspection& inspection);
std::string CheckDocument(const CheckedJob& job, const MemoryNeed& need);
std::string WrittenFilesDocument(std::string_view command, const Notes& notes,
                                 const std::string& path, Bytes size);
// What --json prints when a command fails.
std::string ErrorDocument(const std::string& message);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_DOCUMENTS_H_
