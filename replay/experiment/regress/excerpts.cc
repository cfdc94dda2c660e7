#include "replay/experiment/regress/excerpts.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "replay/analysis/result.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/select.h"

namespace commreplay {
namespace {

// Of the time that all the slower classes add.
constexpr double kShareToAccountFor = 0.8;

std::set<ClassId> Culprits(std::span<const ClassChange> classes) {
  std::multimap<double, ClassId, std::greater<>> by_added_us;
  double total_us = 0;
  for (const ClassChange& change : classes) {
    const double added_us = change.candidate_us - change.baseline_us;
    if (!change.changed || change.estimate.ratio <= 1 || added_us <= 0) continue;
    by_added_us.emplace(added_us, change.id);
    total_us += added_us;
  }
  std::set<ClassId> culprits;
  double accounted_us = 0;
  for (const auto& [added_us, id] : by_added_us) {
    if (accounted_us >= kShareToAccountFor * total_us) break;
    culprits.insert(id);
    accounted_us += added_us;
  }
  return culprits;
}

bool IsAmong(const std::set<ClassId>& ids, const Workload& workload, const Matching& matching,
             const Match& match) {
  const CallClass call_class = ClassOf(workload, matching, match);
  const Group& group = workload.groups[call_class.group];
  return ids.contains({group.name, group.members.front(), call_class.kind, call_class.size});
}

// The number of the step with the most calls of the culprits, and then with the most calls. Of
// equals the last, which is the furthest from start-up. Absent unless the job has several.
std::optional<int64_t> BusiestStep(const CheckedJob& job, const std::set<ClassId>& culprits) {
  std::map<int64_t, std::pair<int64_t, int64_t>> calls_in_step;
  for (const Match& match : job.matching.matches) {
    const CallRef first = job.matching.ParticipantsOf(match).front();
    const int32_t step = CallAt(job.workload, first).step;
    if (step == kNoIndex) continue;
    const std::optional<int64_t>& number =
        job.workload.ranks[first.rank].program->steps[step].number;
    if (!number) continue;
    auto& [of_culprits, all] = calls_in_step[*number];
    of_culprits += IsAmong(culprits, job.workload, job.matching, match);
    ++all;
  }
  if (calls_in_step.size() < 2) return std::nullopt;
  const auto weight = [](const auto& entry) { return std::pair(entry.second, entry.first); };
  return std::ranges::max_element(calls_in_step, {}, weight)->first;
}

Program WithoutTimes(Program program) {
  program.timed = false;
  for (Node& node : program.nodes) node.duration = Nanos(0);
  for (Step& step : program.steps) step.span.reset();
  for (Call& call : program.calls) {
    call.issued = Nanos(0);
    call.work.reset();
  }
  return program;
}

// Messages that can only run together with a culprit stay with it.
absl::StatusOr<Workload> OnlyCulprits(Workload workload, const std::set<ClassId>& culprits) {
  CR_ASSIGN_OR_RETURN(const Matching matching, MatchCalls(workload));
  std::vector<bool> tie_stays(matching.matches.size());
  for (const Match& match : matching.matches) {
    if (IsAmong(culprits, workload, matching, match)) tie_stays[match.tie] = true;
  }
  ProgramSharing sharing;
  for (size_t rank = 0; rank < workload.ranks.size(); ++rank) {
    RankTrace& trace = workload.ranks[rank];
    std::vector<bool> dropped;
    for (const int32_t match : matching.match_of_call[rank])
      dropped.push_back(!tie_stays[matching.matches[match].tie]);
    sharing.Replace(trace,
                    WithoutTimes(*WithoutCalls(trace, dropped, DroppedTime::kRemoved).program));
    trace.origin = Nanos(0);
  }
  CR_RETURN_IF_ERROR(CheckHasCallsAndSizes(workload));
  AddNote(workload.notes, NoteCode::kCallsSelected,
          "Only the calls that became slower are kept, without the time between them, so the step "
          "is not the job's.");
  return workload;
}

}  // namespace

std::vector<Excerpt> ExcerptsOf(const CheckedJob& job, Pace pace,
                                std::span<const ClassChange> classes) {
  std::vector<Excerpt> excerpts = {{"the whole job", job.workload, pace}};
  const std::set<ClassId> culprits = Culprits(classes);
  std::string of_step;
  if (const std::optional<int64_t> step = BusiestStep(job, culprits)) {
    if (absl::StatusOr<Workload> one = SelectSteps(job.workload, {*step, *step}); one.ok()) {
      of_step = fmt::format(" in step {}", *step);
      excerpts.push_back({fmt::format("all of step {}", *step), *std::move(one), pace});
    }
  }
  if (absl::StatusOr<Workload> calls = OnlyCulprits(excerpts.back().workload, culprits);
      calls.ok()) {
    excerpts.push_back({fmt::format("the calls of {} slower {}{}, without gaps", culprits.size(),
                                    culprits.size() == 1 ? "class" : "classes", of_step),
                        *std::move(calls), pace == Pace::kIsolated ? pace : Pace::kAsap});
  }
  std::ranges::reverse(excerpts);
  return excerpts;
}

}  // namespace commreplay
