#ifndef COMMREPLAY_REPLAY_LAUNCH_SHARDING_FILE_SHARDS_H_
#define COMMREPLAY_REPLAY_LAUNCH_SHARDING_FILE_SHARDS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/model/units.h"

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

// Ranks that see the same, as those of one host do, or all that share a folder.
struct FileView {
  std::vector<GlobalRank> ranks;
  VisibleFiles visible;
  // By file: its SampleFile, where that is needed.
  std::vector<std::optional<uint64_t>> samples;
};

// For each view, the indices of the files that need a sample: another view has a different file of
// the same path, size and age, which may be a copy or another rank's trace.
std::vector<std::vector<size_t>> FindLookalikes(std::span<const FileView> views);

// The files that each rank is to read. Each goes to one rank that sees it or a copy of it: the rank
// that its name shows, or else so as to even out their bytes. It is an error if no rank sees one of
// the user's paths.
absl::StatusOr<std::vector<std::vector<InputFile>>> ShardFiles(std::span<const FileView> views,
                                                               int world_size);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_SHARDING_FILE_SHARDS_H_
