#include "trace_schema/link/load.h"

#include <utility>

#include "trace_schema/link/link.h"
#include "trace_schema/model/status.h"

namespace commreplay {

absl::StatusOr<Workload> LoadWorkload(std::span<const std::string> paths,
                                      const ReadOptions& options) {
  std::vector<UnlinkedRank> ranks;
  Notes notes;
  CR_RETURN_IF_ERROR(ReadJob(paths, options, notes, [&](RankRecord record) -> absl::Status {
    CR_ASSIGN_OR_RETURN(ranks.emplace_back(), BuildUnlinkedRank(std::move(record)));
    return absl::OkStatus();
  }));
  return Link(std::move(ranks), std::move(notes));
}

}  // namespace commreplay
