#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_LOAD_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_LOAD_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "trace_schema/link/join/read_job.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// The job in the files and folders of `paths`, untrimmed and unmatched.
absl::StatusOr<Workload> LoadWorkload(std::span<const std::string> paths,
                                      const ReadOptions& options);

// The job in a record of Role::kWorkload.
absl::StatusOr<Workload> OpenWorkloadFile(const FileRecord& file);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_LOAD_H_
