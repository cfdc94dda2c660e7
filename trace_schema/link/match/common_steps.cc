#include "trace_schema/link/match/reconcile.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "trace_schema/link/match/call_lists.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"

namespace commreplay {
namespace {

bool SomeMatchByOrderAlone(const Workload& workload) {
  return !ListRoutes(workload).empty() ||
         std::ranges::any_of(ListCollectives(workload),
                             [&](const std::vector<MemberCalls>& members) {
                               return members.size() > 1 && !HasSequences(workload, members);
                             });
}

// The middle of a step, on the rank's clock.
Nanos MiddleOf(const RankTrace& trace, const Step& step) {
  return trace.origin + step.span->start + step.span->duration() / 2;
}

// How much higher `reference` numbers a step that `trace` ran at the same time.
std::optional<int64_t> NumberOffset(const RankTrace& reference, const RankTrace& trace) {
  const std::vector<Step>& known = reference.program->steps;
  for (const Step& step : trace.program->steps) {
    const Nanos middle = MiddleOf(trace, step) - reference.origin;
    const auto next = std::ranges::upper_bound(known, middle, {},
                                               [](const Step& each) { return each.span->start; });
    if (next != known.begin() && middle < next[-1].span->end)
      return *next[-1].number - *step.number;
  }
  return std::nullopt;
}

// Each rank numbers inferred steps from 1, although its recording may have begun an update later.
void NumberInferredStepsAlike(Workload& workload) {
  const auto has_timed_steps = [](const RankTrace& trace) {
    return !trace.inferred && std::ranges::all_of(trace.program->steps, [](const Step& step) {
      return step.number && step.span;
    });
  };
  if (!std::ranges::all_of(workload.ranks, has_timed_steps)) return;
  std::vector<int64_t> offsets;
  for (const RankTrace& trace : workload.ranks) {
    offsets.push_back(NumberOffset(workload.ranks.front(), trace).value_or(0));
  }
  const int64_t least = std::ranges::min(offsets);
  for (size_t rank = 0; rank < offsets.size(); ++rank) {
    if (offsets[rank] == least) continue;
    Program program = *workload.ranks[rank].program;
    for (Step& step : program.steps) *step.number += offsets[rank] - least;
    workload.ranks[rank].program = std::make_shared<const Program>(std::move(program));
  }
}

// Clocks may be further apart than a short step, so they decide only where something is amiss.
bool NumbersMayDiffer(const Workload& workload) {
  const auto step_count = [](const RankTrace& trace) { return trace.program->steps.size(); };
  return !StepNumbersAgree(workload) ||
         std::ranges::adjacent_find(workload.ranks, std::not_equal_to(), step_count) !=
             workload.ranks.end();
}

}  // namespace

bool StepNumbersAgree(const Workload& workload) {
  int64_t same = 0;
  int64_t different = 0;
  for (const std::vector<MemberCalls>& members : ListCollectives(workload)) {
    absl::flat_hash_map<int64_t, int64_t> step_of_sequence;
    for (const MemberCalls& member : members) {
      for (const int32_t call : member.calls) {
        const std::optional<int64_t> sequence = CallAt(workload, {member.rank, call}).sequence;
        const std::optional<int64_t> step = StepNumberOf(workload, {member.rank, call});
        if (!sequence || !step) continue;
        const auto [known, is_new] = step_of_sequence.try_emplace(*sequence, *step);
        if (!is_new) ++(known->second == *step ? same : different);
      }
    }
  }
  return different <= same;
}

Workload TrimToCommonSteps(Workload workload) {
  if (HasNote(workload.notes, NoteCode::kStepsInferred) && NumbersMayDiffer(workload)) {
    NumberInferredStepsAlike(workload);
  }
  int64_t first = std::numeric_limits<int64_t>::min();
  int64_t last = std::numeric_limits<int64_t>::max();
  for (const RankTrace& trace : workload.ranks) {
    const std::vector<Step>& steps = trace.program->steps;
    if (!steps.front().number || !steps.back().number) return workload;
    first = std::max(first, *steps.front().number);
    last = std::min(last, *steps.back().number);
  }
  const auto has_just_those = [&](const RankTrace& trace) {
    return trace.program->steps.front().number == first &&
           trace.program->steps.back().number == last;
  };
  if (std::ranges::all_of(workload.ranks, has_just_those) || !SomeMatchByOrderAlone(workload) ||
      !StepNumbersAgree(workload)) {
    return workload;
  }
  if (first > last) {
    AddNote(workload.notes, NoteCode::kNoCommonStep,
            "The ranks' recordings have no step number in common. They are taken to be of the same "
            "steps; if they are not, the recorded transfer times are wrong.");
    return workload;
  }
  for (RankTrace& trace : workload.ranks) {
    if (has_just_those(trace)) continue;
    const std::vector<Step>& steps = trace.program->steps;
    const auto count_up_to = [&](int64_t number) {
      return static_cast<int32_t>(
          std::ranges::count_if(steps, [&](const Step& step) { return step.number <= number; }));
    };
    trace = WithSteps(trace, count_up_to(first - 1), count_up_to(last) - 1);
  }
  AddNote(
      workload.notes, NoteCode::kStepsTrimmed,
      fmt::format("The ranks recorded different steps. Steps {} to {}, which all have, are kept.",
                  first, last));
  return workload;
}

}  // namespace commreplay
