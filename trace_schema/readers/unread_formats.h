#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_UNREAD_FORMATS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_UNREAD_FORMATS_H_

#include <optional>
#include <string_view>

#include "trace_schema/readers/file_record.h"

// What other tools write about a job, which users may take for traces. Each function gives a
// summary of Role::kUnread, if the file is of such a kind.

namespace commreplay {

std::optional<FileSummary> UnreadFormatByContents(std::string_view head);

// For a file whose contents no reader knows.
std::optional<FileSummary> UnreadFormatByName(std::string_view name);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_UNREAD_FORMATS_H_
