#include "replay/analysis/figures.h"

#include <algorithm>
#include <cmath>

#include "trace_schema/model/folding.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

bool IsOfMessages(const Workload& workload, const Matching& matching, const Match& match) {
  return CallAt(workload, matching.ParticipantsOf(match).front()).is_point_to_point();
}

std::optional<CallFigures> MeasureRecordedCall(const Workload& workload, const Matching& matching,
                                               const Match& match) {
  const Group& group = workload.groups[matching.GroupIndexOf(match)];
  // A group of one moves nothing: a time recorded for it is of a job whose size is unknown.
  if (group.size() == 1) return std::nullopt;
  const bool is_messages = IsOfMessages(workload, matching, match);
  const auto lacks_a_partner = [&](CallRef ref) {
    return matching.MessageEndsOf(ref).size() < CallAt(workload, ref).ops.size();
  };
  int timed = 0;
  bool lacks_some = false;
  const auto time_of = [&](CallRef ref) -> std::optional<TimeSpan> {
    const std::optional<TimeSpan> time = RecordedTimeOf(workload, ref);
    timed += time.has_value();
    lacks_some = lacks_some || !time || (is_messages && lacks_a_partner(ref));
    return time;
  };
  std::optional<CallFigures> figures =
      MeasureCall(workload, matching, match, group.fabric, time_of);
  if (!figures) return figures;
  // Gloo's sends and receives end only when they are waited for.
  figures->upper_bound =
      is_messages ? lacks_some || group.fabric == Fabric::kHost : timed < group.size();
  return figures;
}

Bytes BusSize(const Op& op, int group_size, GroupRank own_rank) {
  if (op.kind == Kind::kAllToAll) {
    // The share that a rank keeps is no traffic.
    return SizeOf(std::max(op.input - op.InputShare(own_rank, group_size),
                           op.output - op.OutputShare(own_rank, group_size)),
                  op.type);
  }
  return Bytes(std::llround(static_cast<double>(MessageSize(op, group_size).value()) *
                            BusFactor(op.kind, group_size)));
}

struct Arrival {
  Nanos time = Nanos::min();
  // An inferred rank arrives together with its model, which then counts as the last.
  bool is_recorded = false;
  // Index into Workload::ranks.
  int32_t rank = 0;

  friend auto operator<=>(const Arrival&, const Arrival&) = default;
};

}  // namespace

CallClass ClassOf(const Workload& workload, const Matching& matching, const Match& match) {
  CallClass call_class{.group = matching.GroupIndexOf(match)};
  const int group_size = workload.groups[call_class.group].size();
  for (const CallRef ref : matching.ParticipantsOf(match)) {
    const Call& call = CallAt(workload, ref);
    call_class.kind = call.is_point_to_point() ? Kind::kSend : call.ops.front().kind;
    // A batch sends and receives at once, so only the larger direction counts.
    for (const bool incoming : {false, true}) {
      Bytes size(0);
      Bytes bus_size(0);
      for (const Op& op : call.ops) {
        if ((op.kind == Kind::kRecv) != incoming) continue;
        size += MessageSize(op, group_size);
        bus_size += BusSize(op, group_size, workload.ranks[ref.rank].MembershipOf(call).own_rank);
      }
      call_class.size = std::max(call_class.size, size);
      call_class.bus_size = std::max(call_class.bus_size, bus_size);
    }
  }
  return call_class;
}

std::optional<TimeSpan> RecordedTimeOf(const Workload& workload, CallRef call) {
  const RankTrace& trace = workload.ranks[call.rank];
  const std::optional<TimeSpan>& work = CallAt(workload, call).work;
  if (!work || trace.inferred) return std::nullopt;
  if (!trace.program->timed) return TimeSpan{.start = -work->duration()};
  return TimeSpan{trace.origin + work->start, trace.origin + work->end};
}

std::optional<CallFigures> MeasureCall(const Workload& workload, const Matching& matching,
                                       const Match& match, Fabric timed_on, TimeOfCall time_of) {
  const bool is_messages = IsOfMessages(workload, matching, match);
  // With the number of members that each stands for.
  std::vector<std::pair<double, int32_t>> durations;
  Nanos shortest = Nanos::max();
  Nanos last_end = Nanos::min();
  Nanos longest_exchange{0};
  const auto arrival_of = [&](CallRef ref, TimeSpan span) {
    return Arrival{span.start, !workload.ranks[ref.rank].inferred, ref.rank};
  };
  Arrival last;
  for (const CallRef member : matching.ParticipantsOf(match)) {
    const std::optional<TimeSpan> own = time_of(member);
    if (!own) continue;
    durations.emplace_back(
        ToMicros(own->duration()),
        WeightOfMember(workload, matching.GroupIndexOf(match), workload.ranks[member.rank].rank));
    shortest = std::min(shortest, own->duration());
    last_end = std::max(last_end, own->end);
    Arrival last_partner = arrival_of(member, *own);
    for (const MessageEnd& end :
         is_messages ? matching.MessageEndsOf(member) : std::span<const MessageEnd>()) {
      const std::optional<TimeSpan> other = time_of(end.partner);
      if (!other) continue;
      shortest = std::min(shortest, other->duration());
      last_partner = std::max(last_partner, arrival_of(end.partner, *other));
    }
    longest_exchange = std::max(longest_exchange, own->end - last_partner.time);
    last = std::max(last, last_partner);
  }
  if (durations.empty()) return std::nullopt;

  const Nanos span = is_messages ? longest_exchange : last_end - last.time;
  const double transfer_us = ToMicros(timed_on == Fabric::kDevice ? shortest : span);
  double waits_us = 0;
  double members = 0;
  for (const auto& [duration_us, weight] : durations) {
    waits_us += weight * std::max(duration_us - transfer_us, 0.0);
    members += weight;
  }
  return CallFigures{.transfer_us = transfer_us,
                     .span_us = ToMicros(span),
                     .mean_wait_us = waits_us / members,
                     .max_wait_us = std::max(std::ranges::max(durations).first - transfer_us, 0.0),
                     .last_to_arrive = workload.ranks[last.rank].rank,
                     .last_is_inferred = !last.is_recorded};
}

void LateRanks::Add(const CallFigures& call) {
  if (call.mean_wait_us > 0 && !call.last_is_inferred)
    Add({call.last_to_arrive, 1, call.mean_wait_us});
}

void LateRanks::Add(const LateRank& more) {
  LateRank& late = by_rank_[more.rank];
  late = {more.rank, late.times_last + more.times_last, late.wait_caused_us + more.wait_caused_us};
}

std::vector<LateRank> LateRanks::WorstFirst() const {
  std::vector<LateRank> ranks;
  for (const auto& [rank, late] : by_rank_) ranks.push_back(late);
  std::ranges::stable_sort(ranks, std::greater(), &LateRank::wait_caused_us);
  return ranks;
}

std::optional<JointBandwidth> JointBandwidthOf(std::span<const ClassResult* const> classes,
                                               RunSide side) {
  double time_us = 0;
  double weighted = 0;
  bool lower_bound = false;
  std::vector<double> rates;
  for (const ClassResult* row : classes) {
    const std::optional<Bandwidth> bandwidth = BandwidthOf(*row, side);
    if (!bandwidth) continue;
    const std::optional<CallFigures>& figures = FiguresOf(*row, side);
    const double own_us = figures->transfer_us * static_cast<double>(row->count);
    time_us += own_us;
    weighted += own_us * rates.emplace_back(bandwidth->bus);
    lower_bound = lower_bound || figures->upper_bound;
  }
  if (time_us <= 0) return std::nullopt;
  return JointBandwidth{weighted / time_us, std::ranges::min(rates), std::ranges::max(rates),
                        lower_bound};
}

RecordedFigures MeasureRecording(const Workload& workload, const Matching& matching) {
  RecordedFigures figures;
  Totals totals;
  int64_t untimed = 0;
  int64_t bounded = 0;
  for (const Match& match : matching.matches) {
    const std::optional<CallFigures>& call =
        figures.calls.emplace_back(MeasureRecordedCall(workload, matching, match));
    const int32_t group = matching.GroupIndexOf(match);
    if (!call && workload.groups[group].size() > 1) untimed += WeightOfGroup(workload, group);
    bounded += call && call->upper_bound;
    if (call) totals.transfer_us = totals.transfer_us.value_or(0) + call->transfer_us;
  }
  const StepLengths lengths = RecordedSteps(workload);
  figures.step_average = ChooseSteps(workload, figures.notes);
  figures.steps = lengths.Means();
  totals.step_us = lengths.Overall(figures.step_average);
  if (!workload.ranks.empty() && !workload.ranks.front().program->steps.front().number) {
    AddNote(
        figures.notes, NoteCode::kNoSteps,
        "The trace shows no steps (no ProfilerStep#, repeated Optimizer.step or iterations of a "
        "server), so all of it counts as one.");
  }
  if (!totals.transfer_us && !totals.step_us) return figures;
  figures.totals = totals;
  if (untimed > 0) {
    AddNote(figures.notes, NoteCode::kRecordedTimesMissing,
            fmt::format("There is no recorded time to compare with for {} of {}, so the recorded "
                        "total leaves them out.",
                        untimed, Counted(MatchesOfJob(workload, matching), "call")));
  }
  if (bounded > 0) {
    AddNote(
        figures.notes, NoteCode::kRecordedUpperBound,
        fmt::format("The recorded transfer time of {} is an upper bound: it may include waiting "
                    "for a rank without times, or for a late wait() on gloo.",
                    Counted(bounded, "call")));
  }
  return figures;
}

}  // namespace commreplay
