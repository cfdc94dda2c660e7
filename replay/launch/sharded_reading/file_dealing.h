#ifndef COMMREPLAY_REPLAY_LAUNCH_SHARDED_READING_FILE_DEALING_H_
#define COMMREPLAY_REPLAY_LAUNCH_SHARDED_READING_FILE_DEALING_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/launch/sharded_reading/visible_files.h"
#include "trace_schema/model/units.h"

namespace commreplay {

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
absl::StatusOr<std::vector<std::vector<InputFile>>> DealFiles(std::span<const FileView> views,
                                                              int world_size);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_SHARDED_READING_FILE_DEALING_H_
