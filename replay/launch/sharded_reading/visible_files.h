#ifndef COMMREPLAY_REPLAY_LAUNCH_SHARDED_READING_VISIBLE_FILES_H_
#define COMMREPLAY_REPLAY_LAUNCH_SHARDED_READING_VISIBLE_FILES_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/io/input_files.h"

namespace commreplay {

// A file, with what tells it from others of its name on other hosts.
struct VisibleFile {
  InputFile file;
  // In whole seconds, which is all that some ways of copying keep.
  int64_t written_at = 0;
  // The same on all hosts that share the file, and different for a copy.
  uint64_t inode = 0;
  int64_t changed_at_ns = 0;
};

// The files that one rank can see.
struct VisibleFiles {
  std::vector<VisibleFile> files;
  // The error for each of the user's paths that does not exist here.
  std::map<std::string, std::string> missing;
};

// Opens no file. A path that exists but cannot be listed is an error.
absl::StatusOr<VisibleFiles> ListVisibleFiles(std::span<const std::string> paths);

// A digest of the start and the end of a file, where a trace names its process and its time. A
// pipe, or a file that cannot be opened, has a digest of its own.
uint64_t SampleFile(const VisibleFile& seen);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_SHARDED_READING_VISIBLE_FILES_H_
