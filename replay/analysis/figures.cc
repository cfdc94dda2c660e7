#include "replay/analysis/figures.h"

#include <algorithm>

#include "replay/analysis/statistics.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

std::optional<CallFigures> MeasureRecordedCall(const Workload& workload, const Matching& matching,
                                               const Match& match) {
  std::vector<MemberTime> members;
  const std::span<const CallRef> participants = matching.ParticipantsOf(match);
  for (const CallRef ref : participants) {
    const RankTrace& trace = workload.ranks[ref.rank];
    const std::optional<TimeSpan>& work = CallAt(workload, ref).work;
    if (!work || trace.inferred) continue;
    members.push_back({trace.rank, {trace.origin + work->start, trace.origin + work->end}});
  }
  if (members.empty()) return std::nullopt;
  // Where only durations are recorded, the members are taken to end together.
  if (!std::ranges::all_of(participants, [&](CallRef ref) {
        return workload.ranks[ref.rank].program->timed || !CallAt(workload, ref).work;
      })) {
    for (MemberTime& member : members) member.span = {.start = -member.span.duration()};
  }
  const Group& group = workload.groups[matching.channels[match.channel].group];
  CallFigures figures = MeasureCall(members, group.fabric);
  // Gloo's sends and receives end only when they are waited for.
  figures.upper_bound =
      CallAt(workload, participants.front()).is_point_to_point()
          ? group.fabric == Fabric::kHost || std::ssize(members) < std::max(match.count, 2)
          : std::ssize(members) < group.size();
  return figures;
}

}  // namespace

CallFigures MeasureCall(std::span<const MemberTime> members, Fabric timed_on) {
  CallFigures figures;
  std::vector<double> durations;
  Nanos last_arrival = Nanos::min();
  Nanos last_end = Nanos::min();
  for (size_t index = 0; index < members.size(); ++index) {
    const MemberTime& member = members[index];
    last_end = std::max(last_end, member.span.end);
    if (index > 0 && members[index - 1].rank == member.rank) {
      durations.back() += ToMicros(member.span.duration());
      continue;
    }
    durations.push_back(ToMicros(member.span.duration()));
    if (member.span.start > last_arrival) {
      last_arrival = member.span.start;
      figures.last_to_arrive = member.rank;
    }
  }
  figures.span_us = ToMicros(last_end - last_arrival);
  figures.transfer_us = timed_on == Fabric::kDevice ? std::ranges::min(durations) : figures.span_us;
  for (double& duration : durations) duration = std::max(duration - figures.transfer_us, 0.0);
  figures.mean_wait_us = *Mean(durations);
  figures.max_wait_us = std::ranges::max(durations);
  return figures;
}

void StepLengths::AddRank(std::span<const Step> steps, std::span<const TimeSpan> spans) {
  Nanos previous_end = Nanos::min();
  for (size_t index = 0; index < spans.size(); ++index) {
    const Nanos start = std::max(spans[index].start, previous_end);
    previous_end = std::max(spans[index].end, start);
    lengths_[steps[index].number].push_back(ToMicros(previous_end - start));
  }
}

std::map<std::optional<int64_t>, double> StepLengths::Means() const {
  std::map<std::optional<int64_t>, double> means;
  for (const auto& [number, lengths] : lengths_) means[number] = *Mean(lengths);
  return means;
}

std::optional<double> StepLengths::Typical() const {
  std::vector<double> means;
  for (const auto& [number, mean] : Means()) means.push_back(mean);
  return Median(means);
}

RecordedFigures MeasureRecording(const Workload& workload, const Matching& matching) {
  RecordedFigures figures;
  Totals totals;
  int64_t untimed = 0;
  int64_t bounded = 0;
  for (const Match& match : matching.matches) {
    const std::optional<CallFigures>& call =
        figures.calls.emplace_back(MeasureRecordedCall(workload, matching, match));
    untimed += !call;
    bounded += call && call->upper_bound;
    if (call) totals.transfer_us = totals.transfer_us.value_or(0) + call->transfer_us;
  }
  StepLengths lengths;
  for (const RankTrace& trace : workload.ranks) {
    std::vector<TimeSpan> spans;
    for (const Step& step : trace.program->steps) {
      if (step.span) spans.push_back(*step.span);
    }
    if (!trace.inferred) lengths.AddRank(trace.program->steps, spans);
  }
  figures.steps = lengths.Means();
  totals.step_us = lengths.Typical();
  if (!totals.transfer_us && !totals.step_us) return figures;
  figures.totals = totals;
  if (untimed > 0) {
    AddNote(figures.notes, note_kind::kTiming,
            fmt::format("The recording has no time for {} of {}, so its total leaves them out.",
                        untimed, Counted(std::ssize(matching.matches), "call")));
  }
  if (bounded > 0) {
    AddNote(
        figures.notes, note_kind::kTiming,
        fmt::format("The recorded transfer time of {} is an upper bound: it may include waiting "
                    "for a rank without times, or for a late wait() on gloo.",
                    Counted(bounded, "call")));
  }
  return figures;
}

}  // namespace commreplay
