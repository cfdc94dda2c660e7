#include "trace_schema/transform/transforms.h"

#include <algorithm>
#include <utility>

#include "trace_schema/link/checked_job.h"
#include "trace_schema/model/status.h"
#include "trace_schema/transform/infer.h"
#include "trace_schema/transform/ranks.h"
#include "trace_schema/transform/sizes.h"

namespace commreplay {
namespace {

absl::StatusOr<Workload> KeepRanks(Workload workload, const std::vector<NumberRange>& ranges) {
  std::vector<bool> chosen(workload.world_size);
  for (const NumberRange range : ranges) {
    if (range.last >= workload.world_size) {
      return InputError("{} is from a job of ranks 0 to {}, so --ranks cannot keep rank {}",
                        workload.ranks.front().source, workload.world_size - 1, range.last);
    }
    std::fill(chosen.begin() + range.first, chosen.begin() + range.last + 1, true);
  }
  std::vector<GlobalRank> ranks = FirstRanks(workload.world_size);
  std::erase_if(ranks, [&](GlobalRank rank) { return !chosen[rank.value()]; });
  if (std::ranges::any_of(ranks,
                          [&](GlobalRank rank) { return workload.IndexOf(rank) == kNoIndex; })) {
    CR_ASSIGN_OR_RETURN(workload, InferAbsentRanks(std::move(workload)));
  }
  return SelectRanks(workload, ranks);
}

}  // namespace

absl::StatusOr<Workload> Transform(Workload workload, const Transforms& transforms,
                                   const TrimOptions& trim) {
  // The filters come first, so that they can leave out calls that would be refused.
  if (!transforms.kinds.empty()) {
    CR_ASSIGN_OR_RETURN(workload, SelectKinds(std::move(workload), transforms.kinds));
  }
  if (!transforms.groups.empty()) {
    CR_ASSIGN_OR_RETURN(workload, SelectGroups(std::move(workload), transforms.groups));
  }
  CR_RETURN_IF_ERROR(CheckHasCallsAndSizes(workload));
  CR_ASSIGN_OR_RETURN(workload, Reconcile(std::move(workload), trim));
  if (transforms.steps) {
    CR_ASSIGN_OR_RETURN(workload, SelectSteps(std::move(workload), *transforms.steps));
  }
  if (transforms.even_splits) {
    CR_ASSIGN_OR_RETURN(workload, EvenOutAllToAlls(std::move(workload)));
  }
  if (!transforms.ranks.empty()) {
    CR_ASSIGN_OR_RETURN(workload, KeepRanks(std::move(workload), transforms.ranks));
  }
  if (transforms.world_size) {
    CR_ASSIGN_OR_RETURN(workload, InferAbsentRanks(std::move(workload)));
    CR_ASSIGN_OR_RETURN(workload, ResizeWorld(std::move(workload), *transforms.world_size));
  }
  if (!transforms.scale_bytes) return workload;
  return ScaleBytes(std::move(workload), *transforms.scale_bytes);
}

}  // namespace commreplay
