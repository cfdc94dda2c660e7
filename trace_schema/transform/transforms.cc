#include "trace_schema/transform/transforms.h"

#include <algorithm>
#include <utility>

#include "trace_schema/link/check/checks.h"
#include "trace_schema/link/checked_job.h"
#include "trace_schema/model/folding.h"
#include "trace_schema/model/not_replayed.h"
#include "trace_schema/model/status.h"
#include "trace_schema/transform/infer.h"
#include "trace_schema/transform/resize.h"

namespace commreplay {
namespace {

absl::StatusOr<std::vector<GlobalRank>> ChosenRanks(const Workload& workload,
                                                    const std::vector<NumberRange>& ranges) {
  std::vector<bool> chosen(workload.world_size, ranges.empty());
  for (const NumberRange range : ranges) {
    if (range.last >= workload.world_size) {
      return InputError("{} is from a job of ranks 0 to {}, so --ranks cannot keep rank {}",
                        workload.ranks.front().source, workload.world_size - 1, range.last);
    }
    std::fill(chosen.begin() + range.first, chosen.begin() + range.last + 1, true);
  }
  std::vector<GlobalRank> ranks = FirstRanks(workload.world_size);
  std::erase_if(ranks, [&](GlobalRank rank) { return !chosen[rank.value()]; });
  return ranks;
}

// Gives each of `ranks` a trace. The whole job shows more of their all-to-alls, but other pipeline
// stages need not be known.
absl::StatusOr<Workload> WithRanks(Workload workload, std::vector<GlobalRank> ranks) {
  std::erase_if(ranks, [&](GlobalRank rank) { return workload.IndexOf(rank) != kNoIndex; });
  if (ranks.empty()) return workload;
  absl::StatusOr<Workload> whole = InferAbsentRanks(workload);
  return whole.ok() ? std::move(whole) : InferRanks(std::move(workload), ranks);
}

absl::StatusOr<Workload> Filter(Workload workload, const Transforms& transforms) {
  if (!transforms.kinds.empty()) {
    CR_ASSIGN_OR_RETURN(workload, SelectKinds(std::move(workload), transforms.kinds));
  }
  if (transforms.groups.empty()) return workload;
  return SelectGroups(std::move(workload), transforms.groups);
}

// All that picks or changes calls before the ranks are chosen.
absl::StatusOr<Workload> ChooseCalls(Workload workload, const Transforms& transforms,
                                     const TrimOptions& trim) {
  CR_ASSIGN_OR_RETURN(workload, Filter(std::move(workload), transforms));
  CR_RETURN_IF_ERROR(CheckHasCallsAndSizes(workload));
  CR_ASSIGN_OR_RETURN(workload, Reconcile(std::move(workload), trim));
  if (transforms.steps) {
    CR_ASSIGN_OR_RETURN(workload, SelectSteps(std::move(workload), *transforms.steps));
  }
  if (transforms.even_splits) {
    CR_ASSIGN_OR_RETURN(workload, EvenOutAllToAlls(std::move(workload)));
  }
  return workload;
}

}  // namespace

absl::StatusOr<int32_t> WorldSizeAfter(const Workload& workload, const Transforms& transforms) {
  CR_ASSIGN_OR_RETURN(const std::vector<GlobalRank> ranks, ChosenRanks(workload, transforms.ranks));
  return transforms.world_size.value_or(ranks.size());
}

absl::StatusOr<Workload> Transform(Workload workload, const Transforms& transforms,
                                   const TrimOptions& trim) {
  if (!transforms.dimensions.empty() && !transforms.world_size) {
    return InputError("--dimension says what --world-size changes; give that too");
  }
  CR_ASSIGN_OR_RETURN(const std::vector<GlobalRank> ranks, ChosenRanks(workload, transforms.ranks));
  // No filter may hide that the job hung.
  CR_ASSIGN_OR_RETURN(workload, KeepFinishedCalls(std::move(workload), trim.cut_short));
  // The filters come first, so that they can leave out calls that would be refused. But only sends
  // and receives show which stage of a pipeline an absent rank is in.
  const bool filters = !transforms.kinds.empty() || !transforms.groups.empty();
  if (filters && std::ssize(workload.ranks) < workload.world_size &&
      !ListRoutes(workload).empty()) {
    CR_ASSIGN_OR_RETURN(workload, Reconcile(std::move(workload), trim));
    if (transforms.even_splits) {
      CR_ASSIGN_OR_RETURN(workload, EvenOutAllToAlls(std::move(workload)));
    }
    CR_ASSIGN_OR_RETURN(workload, WithRanks(std::move(workload), ranks));
  }
  const auto choose_calls = [&](Workload held) {
    return ChooseCalls(std::move(held), transforms, trim);
  };
  CR_ASSIGN_OR_RETURN(workload, ChangeByClass(std::move(workload), choose_calls,
                                              {.group_names = transforms.groups}));
  if (!transforms.ranks.empty()) {
    CR_ASSIGN_OR_RETURN(workload, WithRanks(std::move(workload), ranks));
    CR_ASSIGN_OR_RETURN(workload, SelectRanks(workload, ranks));
  }
  if (transforms.steps || !transforms.ranks.empty()) NoteNotReplayed(workload);
  if (transforms.world_size) {
    CR_ASSIGN_OR_RETURN(workload, InferAbsentRanks(std::move(workload)));
    CR_ASSIGN_OR_RETURN(
        workload, ResizeWorld(std::move(workload), *transforms.world_size, transforms.dimensions));
  }
  if (!transforms.scale_bytes) return workload;
  return ChangeByClass(std::move(workload), [&](Workload held) {
    return ScaleBytes(std::move(held), *transforms.scale_bytes);
  });
}

}  // namespace commreplay
