#ifndef COMMREPLAY_REPLAY_LAUNCH_SHARDED_READING_DEALT_FILES_H_
#define COMMREPLAY_REPLAY_LAUNCH_SHARDED_READING_DEALT_FILES_H_

#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "replay/launch/joined/joined_job.h"
#include "trace_schema/io/input_files.h"

namespace commreplay {

// "rank 2 on node2".
std::string PlaceOf(JoinedJob& job);

// All ranks call these together, and all get the same error.

// FindInputFiles and DealFiles, over all that any rank sees. Returns this rank's files.
absl::StatusOr<std::vector<InputFile>> DealFilesTogether(JoinedJob& job,
                                                         std::span<const std::string> paths);

// Does `work` on this host's files. A path means little without its host, so an error names that.
absl::Status WorkOnOwnFiles(JoinedJob& job, std::string activity,
                            absl::FunctionRef<absl::Status()> work);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_SHARDED_READING_DEALT_FILES_H_
