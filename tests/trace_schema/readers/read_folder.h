#ifndef COMMREPLAY_TESTS_TRACE_SCHEMA_READERS_READ_FOLDER_H_
#define COMMREPLAY_TESTS_TRACE_SCHEMA_READERS_READ_FOLDER_H_

#include <map>
#include <string>
#include <vector>

#include "trace_schema/link/checked_job.h"

namespace commreplay {

// Contents by file name.
using Folder = std::map<std::string, std::string>;

// Reads, links and checks the files as the command line does.
absl::StatusOr<CheckedJob> CheckFolder(const Folder& files, bool salvage = false);

// The message with which the files are refused, or "" if they are not.
std::string FolderRefusal(const Folder& files);

// The calls that some gap waits for, in the order of those waits.
std::vector<int32_t> AwaitedCalls(const RankTrace& trace);

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_TRACE_SCHEMA_READERS_READ_FOLDER_H_
