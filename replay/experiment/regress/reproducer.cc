#include "replay/experiment/regress/reproducer.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "fmt/ranges.h"
#include "replay/analysis/figures.h"
#include "replay/experiment/trials/digest.h"
#include "replay/plan/planner.h"
#include "replay/result/result.h"
#include "trace_schema/io/byte_source.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/select.h"
#include "trace_schema/workload_file/workload_file.h"

namespace commreplay {
namespace {

// Of the time that all the slower classes add.
constexpr double kShareToAccountFor = 0.8;

std::set<ClassId> SlowerClasses(std::span<const ClassChange> classes) {
  std::multimap<double, ClassId, std::greater<>> by_added_us;
  double total_us = 0;
  for (const ClassChange& change : classes) {
    const double added_us = change.candidate_us - change.baseline_us;
    if (!change.changed || change.estimate.ratio <= 1 || added_us <= 0) continue;
    by_added_us.emplace(added_us, change.id);
    total_us += added_us;
  }
  std::set<ClassId> slower;
  double accounted_us = 0;
  for (const auto& [added_us, id] : by_added_us) {
    if (accounted_us >= kShareToAccountFor * total_us) break;
    slower.insert(id);
    accounted_us += added_us;
  }
  return slower;
}

bool IsAmong(const std::set<ClassId>& ids, const Workload& workload, const Matching& matching,
             const Match& match) {
  const CallClass call_class = ClassOf(workload, matching, match);
  const Group& group = workload.groups[call_class.group];
  return ids.contains({group.name, group.members.front(), call_class.kind, call_class.size});
}

// The number of the step with the most calls of the slower classes, and then with the most calls.
// Of equals the last, which is the furthest from start-up. Absent unless the job has several.
std::optional<int64_t> BusiestStep(const CheckedJob& job, const std::set<ClassId>& slower) {
  std::map<int64_t, std::pair<int64_t, int64_t>> calls_in_step;
  for (const Match& match : job.matching.matches) {
    const CallRef first = job.matching.ParticipantsOf(match).front();
    const int32_t step = CallAt(job.workload, first).step;
    if (step == kNoIndex) continue;
    const std::optional<int64_t>& number =
        job.workload.ranks[first.rank].program->steps[step].number;
    if (!number) continue;
    auto& [of_slower, all] = calls_in_step[*number];
    of_slower += IsAmong(slower, job.workload, job.matching, match);
    ++all;
  }
  if (calls_in_step.size() < 2) return std::nullopt;
  const auto weight = [](const auto& entry) { return std::pair(entry.second, entry.first); };
  return std::ranges::max_element(calls_in_step, {}, weight)->first;
}

Program WithoutTimes(Program program) {
  program.timed = false;
  for (Node& node : program.nodes) node.duration = node.recording_cost = Nanos(0);
  for (Step& step : program.steps) step.span.reset();
  for (Call& call : program.calls) {
    call.issued = Nanos(0);
    call.work.reset();
  }
  return program;
}

// Messages that can only run together with a slower call stay with it.
absl::StatusOr<Workload> OnlyCallsOf(Workload workload, const std::set<ClassId>& slower) {
  CR_ASSIGN_OR_RETURN(const Matching matching, MatchCalls(workload));
  std::vector<bool> tie_stays(matching.matches.size());
  for (const Match& match : matching.matches) {
    if (IsAmong(slower, workload, matching, match)) tie_stays[match.tie] = true;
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

// Stored trials are known by their stage. Those of another file must not pass for this one's, nor
// the baseline's beside another candidate be paired with launches of a later day.
std::string StageOf(const std::string& file, Pace pace, const Variant& candidate) {
  return fmt::format("reproduce-{}-{:.8}", Name(pace), DigestOf(file + candidate.name));
}

std::string WhatCameOf(const Outcome& outcome) {
  if (!outcome.comparison.error.empty()) return "could not be measured";
  if (outcome.ending == Ending::kTimeBudget) return "the time budget ran out";
  return std::string(Name(outcome.comparison.verdict));
}

std::string ReproducerAnswer(const Reproducer& reproducer) {
  if (reproducer.file.empty()) {
    std::vector<std::string> tried;
    for (const ReproducerTry& each : reproducer.tries)
      tried.push_back(fmt::format("{} ({})", each.contents, WhatCameOf(each.outcome)));
    return fmt::format(
        "No reproducer is written, because none was confirmed to be slower. Tried: {}. For a bug "
        "report, commreplay convert writes the whole job as one file.",
        fmt::join(tried, "; "));
  }
  const ReproducerTry& last = reproducer.tries.back();
  const Comparison& comparison = last.outcome.comparison;
  return fmt::format(
      "{} ({}, {}) holds {}. With {} it is slower too: {} ({}) in {}. This command shows it:",
      kReproducerName, FormatBytes(Bytes(std::ssize(reproducer.workload))),
      Counted(last.calls, "call"), last.contents, comparison.candidate,
      FormatChange(comparison.step->ratio), FormatInterval(*comparison.step),
      Counted(last.outcome.rounds, "fresh round"));
}

}  // namespace

const Comparison* ToReproduce(const Regression& regression) {
  const Comparison* chosen = nullptr;
  for (const Outcome& outcome : regression.outcomes) {
    const Comparison& each = outcome.comparison;
    if (each.verdict != Verdict::kSlower) continue;
    if (regression.bisection) return &each;
    if (chosen == nullptr || each.step->ratio > chosen->step->ratio) chosen = &each;
  }
  return chosen;
}

absl::StatusOr<CheckedJob> ReadReproducer(const std::string& file, double host_cut) {
  MemorySource compressed(file);
  std::string contents;
  CR_RETURN_IF_ERROR(ReadUpTo(*DecodeZstd(compressed), SIZE_MAX, contents));
  CR_ASSIGN_OR_RETURN(Workload workload,
                      DecodeWorkloadFile(contents, std::string(kReproducerName)));
  CR_ASSIGN_OR_RETURN(workload, Reconcile(std::move(workload), {}));
  workload.own_step.cut_in_effect = host_cut;
  return CheckJob(std::move(workload));
}

std::vector<Excerpt> ExcerptsOf(const CheckedJob& job, Pace pace,
                                std::span<const ClassChange> classes) {
  std::vector<Excerpt> excerpts = {{"the whole job", job.workload, pace}};
  const std::set<ClassId> slower = SlowerClasses(classes);
  std::string of_step;
  if (const std::optional<int64_t> step = BusiestStep(job, slower)) {
    if (absl::StatusOr<Workload> one = SelectSteps(job.workload, {*step, *step}); one.ok()) {
      of_step = fmt::format(" in step {}", *step);
      excerpts.push_back({fmt::format("all of step {}", *step), *std::move(one), pace});
    }
  }
  if (absl::StatusOr<Workload> calls = OnlyCallsOf(excerpts.back().workload, slower); calls.ok()) {
    excerpts.push_back({fmt::format("the calls of {} slower {}{}, without gaps", slower.size(),
                                    slower.size() == 1 ? "class" : "classes", of_step),
                        *std::move(calls), pace == Pace::kIsolated ? pace : Pace::kAsap});
  }
  std::ranges::reverse(excerpts);
  return excerpts;
}

absl::StatusOr<Reproducer> FindReproducer(Trials& trials, const Variant& baseline,
                                          const Variant& candidate,
                                          std::span<const Excerpt> excerpts,
                                          const StoppingRule& rule) {
  Reproducer reproducer;
  for (const Excerpt& excerpt : excerpts) {
    ReproducerTry& attempt = reproducer.tries.emplace_back(
        ReproducerTry{.contents = excerpt.contents, .pace = excerpt.pace});
    absl::StatusOr<std::string> file = EncodeWorkloadFile(excerpt.workload);
    const absl::StatusOr<CheckedJob> job =
        file.ok() ? ReadReproducer(*file, excerpt.workload.own_step.cut_in_effect) : file.status();
    if (!job.ok()) {
      attempt.outcome = {.comparison = {.error = Message(job.status())},
                         .ending = Ending::kNotMeasured};
      AddAnswer(baseline.name, candidate.name, attempt.outcome.comparison);
      continue;
    }
    attempt.calls = std::ssize(job->matching.matches);
    const JobPlan plan = PlanJob(*job, excerpt.pace);
    InterleavedRounds rounds(
        trials, {.stage = StageOf(*file, excerpt.pace, candidate), .job = &*job, .plan = &plan},
        baseline, {&candidate, 1}, SharedAmong(rule, std::ssize(excerpts)));
    CR_RETURN_IF_ERROR(rounds.RunToVerdicts());
    attempt.outcome = rounds.Outcomes().front();
    if (attempt.outcome.comparison.verdict == Verdict::kSlower) {
      reproducer.file = kReproducerName;
      reproducer.workload = *std::move(file);
    }
    if (!reproducer.file.empty() || attempt.outcome.ending == Ending::kTimeBudget) break;
  }
  reproducer.answer = ReproducerAnswer(reproducer);
  return reproducer;
}

}  // namespace commreplay
