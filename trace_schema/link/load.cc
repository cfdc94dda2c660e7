#include "trace_schema/link/load.h"

#include <utility>

#include <optional>
#include "trace_schema/link/link.h"
#include "trace_schema/model/status.h"
#include "trace_schema/workload_file/workload_file.h"

namespace commreplay {

absl::StatusOr<Workload> LoadWorkload(std::span<const std::string> paths,
                                      const ReadOptions& options) {
  std::vector<UnlinkedRank> ranks;
  Notes notes;
  std::optional<Workload> stored;
  const auto add_rank = [&](RankRecord record) -> absl::Status {
    CR_ASSIGN_OR_RETURN(ranks.emplace_back(), BuildUnlinkedRank(std::move(record)));
    return absl::OkStatus();
  };
  const auto open_stored = [&](const FileRecord& file) -> absl::Status {
    CR_ASSIGN_OR_RETURN(stored, OpenWorkloadFile(file));
    return absl::OkStatus();
  };
  CR_RETURN_IF_ERROR(ReadJob(paths, options, notes, add_rank, open_stored));
  if (!stored) return Link(std::move(ranks), std::move(notes));
  AddNotes(stored->notes, notes);
  return *std::move(stored);
}

absl::StatusOr<Workload> OpenWorkloadFile(const FileRecord& file) {
  absl::StatusOr<Workload> workload = DecodeWorkloadFile(file.workload, file.summary.source);
  CR_RETURN_IF_ERROR(InContext(workload.status(), file.summary.source));
  return workload;
}

}  // namespace commreplay
