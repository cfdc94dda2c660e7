#include "trace_schema/transform/select.h"

#include <algorithm>
#include <set>
#include <utility>

#include "fmt/ranges.h"
#include "trace_schema/link/match/matching.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/status.h"
#include "trace_schema/transform/dimensions.h"

namespace commreplay {
namespace {

template <typename Keeps>
absl::StatusOr<Workload> KeepCalls(Workload workload, const std::string& which, Keeps keeps) {
  const int64_t count_before = workload.CallCount();
  ProgramSharing sharing;
  for (RankTrace& trace : workload.ranks) {
    std::vector<bool> dropped;
    for (const Call& call : trace.calls())
      dropped.push_back(!keeps(workload.GroupOf(trace, call), call));
    sharing.Replace(trace, WithoutCalls(trace, dropped, DroppedTime::kRemoved));
  }
  if (workload.CallCount() == 0) {
    return InputError("the trace has no call {}; commreplay inspect lists those that it has",
                      which);
  }
  AddNote(workload.notes, NoteCode::kCallsSelected,
          fmt::format("Only calls {} are kept: {} of {} on all ranks. The others take no time, so "
                      "the step is not the job's.",
                      which, workload.CallCount(), count_before));
  return workload;
}

bool Holds(NumberRange range, const Step& step) {
  return step.number && *step.number >= range.first && *step.number <= range.last;
}

absl::Status CheckHasSteps(const Workload& workload, NumberRange range) {
  std::set<int64_t> numbers;
  for (const RankTrace& trace : workload.ranks) {
    for (const Step& step : trace.program->steps) {
      if (step.number) numbers.insert(*step.number);
    }
  }
  const std::string& source = workload.ranks.front().source;
  if (numbers.empty()) {
    return InputError(
        "{} marks no steps for --steps to choose; call the profiler's step() when "
        "recording",
        source);
  }
  if (numbers.contains(range.first) && numbers.contains(range.last)) return absl::OkStatus();
  return InputError("{} has steps {} to {}, by the profiler's numbers; give --steps some of those",
                    source, *numbers.begin(), *numbers.rbegin());
}

}  // namespace

absl::StatusOr<Workload> SelectSteps(Workload workload, NumberRange steps) {
  CR_RETURN_IF_ERROR(CheckHasSteps(workload, steps));
  CR_ASSIGN_OR_RETURN(const Matching matching, MatchCalls(workload));
  const auto is_inside = [&](CallRef ref) {
    const int32_t step = CallAt(workload, ref).step;
    return step != kNoIndex && Holds(steps, workload.ranks[ref.rank].program->steps[step]);
  };
  std::vector<bool> tie_leaves(matching.matches.size());
  for (const Match& match : matching.matches) {
    if (!std::ranges::all_of(matching.ParticipantsOf(match), is_inside))
      tie_leaves[match.tie] = true;
  }
  ProgramSharing sharing;
  for (size_t rank = 0; rank < workload.ranks.size(); ++rank) {
    RankTrace& trace = workload.ranks[rank];
    std::vector<bool> dropped;
    for (const int32_t match : matching.match_of_call[rank])
      dropped.push_back(tie_leaves[matching.matches[match].tie]);
    const std::vector<Step>& all = trace.program->steps;
    const auto holds = [&](const Step& step) { return Holds(steps, step); };
    const auto first = static_cast<int32_t>(std::ranges::find_if(all, holds) - all.begin());
    const auto count = static_cast<int32_t>(std::ranges::count_if(all, holds));
    sharing.Replace(trace, WithSteps(WithoutCalls(trace, dropped, DroppedTime::kKeptAsGap), first,
                                     first + count - 1));
  }
  const std::string which = steps.first == steps.last
                                ? fmt::format("step {}", steps.first)
                                : fmt::format("steps {} to {}", steps.first, steps.last);
  if (workload.CallCount() == 0) return InputError("no call lies wholly in {}; choose more", which);
  AddNote(workload.notes, NoteCode::kStepsSelected,
          fmt::format("Only the calls of {} are kept.", which));
  return workload;
}

absl::StatusOr<Workload> SelectKinds(Workload workload, const std::vector<Kind>& kinds) {
  std::vector<std::string_view> names;
  for (const Kind kind : kinds) names.push_back(Name(kind));
  return KeepCalls(std::move(workload), fmt::format("of kind {}", fmt::join(names, " or ")),
                   [&](const Group&, const Call& call) {
                     return std::ranges::any_of(kinds, [&](Kind kind) {
                       return kind == call.ops.front().kind ||
                              (IsPointToPoint(kind) && call.is_point_to_point());
                     });
                   });
}

absl::Status CheckHasGroup(const Workload& workload, const std::string& name) {
  if (std::ranges::any_of(workload.groups,
                          [&](const Group& group) { return IsCalled(group, name); })) {
    return absl::OkStatus();
  }
  return InputError("the trace has no group {}; commreplay inspect --all lists its groups", name);
}

absl::StatusOr<Workload> SelectGroups(Workload workload, const std::vector<std::string>& names) {
  std::set<std::pair<std::string, GlobalRank>> of_dimensions;
  for (const std::string& name : names) {
    if (CheckHasGroup(workload, name).ok()) continue;
    CR_ASSIGN_OR_RETURN(const std::vector<int32_t> groups,
                        GroupsCalled(workload, name, workload.notes));
    for (const int32_t group : groups)
      of_dimensions.emplace(workload.groups[group].name, workload.groups[group].members.front());
  }
  return KeepCalls(std::move(workload), fmt::format("on group {}", fmt::join(names, " or ")),
                   [&](const Group& group, const Call&) {
                     return of_dimensions.contains({group.name, group.members.front()}) ||
                            std::ranges::any_of(names, [&](const std::string& name) {
                              return IsCalled(group, name);
                            });
                   });
}

}  // namespace commreplay
