#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_SELECT_FILES_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_SELECT_FILES_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/model/note.h"
#include "trace_schema/readers/file_record.h"

// A folder holds more than the files of one recording. These pick them out, from summaries alone.

namespace commreplay {

using Summaries = std::vector<const FileSummary*>;

// "a.json", or "a.json and 2 more files".
std::string NameSome(const Summaries& files);

// The files of Role::kUnread, with those of one fault together.
std::vector<Summaries> UnreadFilesByKind(std::span<const FileSummary> files);
void NoteUnreadFiles(std::span<const FileSummary> files, Notes& notes);

// Leaves out what inference servers write beside their ranks' profiles: the front end's, a merged
// one, and those of further replicas.
Summaries WithoutServersOtherFiles(Summaries files, Notes& notes);

// Of a log that has two readings, keeps the one that fits: see nccl_log::kLoneLogFormat.
Summaries WithOneReadingOfEachLog(Summaries files);

// Where processes were profiled several times, keeps the files of the cycle numbered `wanted` from
// 1, or else of the last whole one. It is an error if a rank's profiles are of several processes.
absl::StatusOr<Summaries> ChooseCycle(const Summaries& files, std::optional<int32_t> wanted,
                                      Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_SELECT_FILES_H_
