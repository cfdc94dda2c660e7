#include "replay/simulate/measured_costs.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "trace_schema/link/shared_link.h"
#include "trace_schema/model/folding.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

const Group& GroupOf(const CheckedJob& job, const Match& match) {
  return job.workload.groups[job.matching.GroupIndexOf(match)];
}

// The estimates of the matches that have been asked for.
class Estimates {
 public:
  Estimates(const CheckedJob& job, const std::vector<TimedCall>& measured)
      : job_(job), curves_(measured), of_match_(job.matching.matches.size(), kUnknown) {}

  Nanos Of(CallRef call) {
    Nanos& known = of_match_[job_.matching.MatchIndexOf(call)];
    if (known != kUnknown) return known;
    const Match& match = job_.matching.MatchOf(call);
    const Group& group = GroupOf(job_, match);
    if (group.size() == 1) return known = Nanos(0);
    const CallClass call_class = ClassOf(job_.workload, job_.matching, match);
    const CostCurves::Estimate estimate =
        curves_.At(ShapeOf(call_class.kind, group), call_class.bus_size);
    const int32_t weight = WeightOfGroup(job_.workload, call_class.group);
    count_ += weight;
    extrapolated_ += estimate.extrapolated ? weight : 0;
    far_out_ += estimate.far_out ? weight : 0;
    return known = FromMicros(estimate.transfer_us);
  }

  int64_t count() const { return count_; }

  void NoteExtrapolation(Notes& notes) const {
    if (far_out_ > 0) {
      AddNote(notes, NoteCode::kFarExtrapolation,
              fmt::format("The times of {} may be far too long: nothing of nearly their size was "
                          "measured. Calibrate with calls of that size.",
                          Counted(far_out_, "call")));
    }
    if (extrapolated_ == 0) return;
    AddNote(
        notes, NoteCode::kExtrapolation,
        fmt::format("The times of {} of {} are extrapolated: from another kind or group, or from "
                    "beyond the measured sizes.",
                    extrapolated_, Counted(MatchesOfJob(job_.workload, job_.matching), "call")));
  }

 private:
  static constexpr Nanos kUnknown{-1};

  const CheckedJob& job_;
  const CostCurves curves_;
  std::vector<Nanos> of_match_;
  int64_t count_ = 0;
  int64_t extrapolated_ = 0;
  int64_t far_out_ = 0;
};

class Recorded : public CostModel {
 public:
  Recorded(const CheckedJob& job, const RecordedFigures& recorded,
           const std::vector<TimedCall>& timed)
      : job_(job), recorded_(recorded), last_arrivals_(job.matching.matches.size(), Nanos::min()) {
    if (!timed.empty()) estimates_.emplace(job, timed);
    for (size_t index = 0; index < last_arrivals_.size(); ++index) {
      TimeSpan& ends = ends_.emplace_back(TimeSpan{Nanos::max(), Nanos::min()});
      for (const CallRef member : job.matching.ParticipantsOf(job.matching.matches[index])) {
        if (const std::optional<TimeSpan> work = WorkOf(member)) {
          last_arrivals_[index] = std::max(last_arrivals_[index], work->start);
          ends = {std::min(ends.start, work->end), std::max(ends.end, work->end)};
        }
      }
    }
    for (int32_t rank = 0; rank < std::ssize(job.workload.ranks); ++rank) AddTimesAlone(rank);
  }

  Cost CostOf(CallRef call) override {
    Cost cost{.ends_alone = true};
    const std::optional<CallFigures>& figures = recorded_.calls[job_.matching.MatchIndexOf(call)];
    if (!figures) {
      cost.fixed = estimates_ ? estimates_->Of(call) : Nanos(0);
    } else if (LeavesEarly(call)) {
      cost.fixed = WorkOf(call)->duration();
    } else if (const auto alone = times_alone_.find(std::pair(call.rank, call.call));
               alone != times_alone_.end()) {
      cost[Port::kNetworkOut] = alone->second;
    } else if (EndsFarApart(call)) {
      cost.fixed = std::max(WorkOf(call)->end - LastArrivalFor(call), Nanos(0));
    } else {
      cost.fixed = FromMicros(figures->transfer_us);
    }
    return cost;
  }

  bool uses_ports() const override { return !times_alone_.empty(); }

  bool LeavesEarly(CallRef call) const override {
    const std::optional<TimeSpan> work = WorkOf(call);
    const Op& op = OpAt(job_.workload, {call});
    return work && (!Info(op.kind).synchronises() || op.splits) && work->end < LastArrivalFor(call);
  }

  Notes notes() const override {
    Notes notes;
    if (!estimates_ || estimates_->count() == 0) return notes;
    AddNote(notes, NoteCode::kTransfersEstimated,
            fmt::format("The times of {} that the recording lacks are estimated from its others.",
                        Counted(estimates_->count(), "call")));
    estimates_->NoteExtrapolation(notes);
    return notes;
  }

 private:
  std::optional<TimeSpan> WorkOf(CallRef call) const { return RecordedTimeOf(job_.workload, call); }

  Nanos LastArrivalFor(CallRef call) const {
    if (!CallAt(job_.workload, call).is_point_to_point()) {
      return last_arrivals_[job_.matching.MatchIndexOf(call)];
    }
    Nanos last = WorkOf(call)->start;
    for (const MessageEnd& end : job_.matching.MessageEndsOf(call)) {
      if (const std::optional<TimeSpan> work = WorkOf(end.partner))
        last = std::max(last, work->start);
    }
    return last;
  }

  // Ranks that share a GPU take turns on it, so the shortest kernel of a call says little of the
  // others. Aligned clocks agree far better than this, and each member then keeps its own end.
  bool EndsFarApart(CallRef call) const {
    constexpr Nanos kFarApart = std::chrono::milliseconds(1);
    const TimeSpan& ends = ends_[job_.matching.MatchIndexOf(call)];
    return WorkOf(call) && job_.workload.ranks[call.rank].program->timed &&
           ends.duration() > kFarApart;
  }

  // Buffering lets gloo's members end far apart, so each keeps its own part of a call's span. A
  // rank's calls share its link, and overlap otherwise at another speed. So the sharing is taken
  // out of the recorded times here, and the simulation puts it back.
  void AddTimesAlone(int32_t rank) {
    const RankTrace& trace = job_.workload.ranks[rank];
    std::vector<int32_t> calls;
    std::vector<TimeSpan> transfers;
    for (CallRef ref{rank, 0}; ref.call < std::ssize(trace.calls()); ++ref.call) {
      if (job_.workload.GroupOf(trace, trace.calls()[ref.call]).fabric != Fabric::kHost) continue;
      const std::optional<TimeSpan> work = WorkOf(ref);
      if (!work || !recorded_.calls[job_.matching.MatchIndexOf(ref)] || LeavesEarly(ref)) continue;
      calls.push_back(ref.call);
      transfers.push_back({std::min(LastArrivalFor(ref), work->end), work->end});
    }
    // Durations alone do not show what overlapped.
    const SharedLink link = trace.program->timed ? SharedLink(transfers) : SharedLink();
    for (size_t index = 0; index < calls.size(); ++index) {
      times_alone_[std::pair(rank, calls[index])] = link.TimeAlone(transfers[index]);
    }
  }

  const CheckedJob& job_;
  const RecordedFigures& recorded_;
  // By match: the last arrival, and from the first member's end to the last's.
  std::vector<Nanos> last_arrivals_;
  std::vector<TimeSpan> ends_;
  // By rank and call, for those on hosts.
  absl::flat_hash_map<std::pair<int32_t, int32_t>, Nanos> times_alone_;
  std::optional<Estimates> estimates_;
};

class Calibrated : public CostModel {
 public:
  Calibrated(const CheckedJob& job, const Calibration& calibration)
      : job_(job), calibration_(calibration), estimates_(job, calibration.calls) {}

  Cost CostOf(CallRef call) override {
    if (!uses_ports()) return {estimates_.Of(call)};
    // Nothing says which link a call used, so all of a rank's calls are taken to use one.
    Cost cost;
    const bool only_receives = std::ranges::all_of(
        CallAt(job_.workload, call).ops, [](const Op& op) { return op.kind == Kind::kRecv; });
    cost[only_receives ? Port::kNetworkIn : Port::kNetworkOut] = estimates_.Of(call);
    return cost;
  }

  bool uses_ports() const override { return calibration_.calls_ran_alone; }

  Notes notes() const override {
    Notes notes;
    AddNote(notes, NoteCode::kCalibratedTransfers,
            fmt::format(
                "Transfer times come from {}. {}", calibration_.source,
                uses_ports()
                    ? "Its calls ran alone, so calls that overlap on a rank share its link."
                    : "They include the sharing of links in that run, and are not shared again."));
    if (calibration_.ran_on_doubles) {
      AddNote(notes, NoteCode::kMockLibraries,
              "The calibration ran on mocks: no predicted time is a GPU figure.");
    }
    for (Note warning : calibration_.warnings) {
      warning.message = fmt::format("From the calibration: {}", warning.message);
      AddNote(notes, std::move(warning));
    }
    estimates_.NoteExtrapolation(notes);
    return notes;
  }

 private:
  const CheckedJob& job_;
  const Calibration& calibration_;
  Estimates estimates_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<CostModel>> RecordedCosts(const CheckedJob& job,
                                                         const RecordedFigures& recorded) {
  std::vector<TimedCall> timed;
  bool lacks_some = false;
  for (size_t index = 0; index < recorded.calls.size(); ++index) {
    const Match& match = job.matching.matches[index];
    const Group& group = GroupOf(job, match);
    if (group.size() == 1) continue;
    lacks_some |= !recorded.calls[index];
    if (!recorded.calls[index]) continue;
    const CallClass call_class = ClassOf(job.workload, job.matching, match);
    timed.push_back(
        {ShapeOf(call_class.kind, group), call_class.bus_size, recorded.calls[index]->transfer_us});
  }
  if (lacks_some && timed.empty()) {
    return InputError(
        "{}: no call has a recorded time to predict from, because the trace has none or a "
        "transform changed the calls; give --calibration or --cluster",
        job.workload.ranks.front().source);
  }
  return std::make_unique<Recorded>(job, recorded, timed);
}

std::unique_ptr<CostModel> CalibratedCosts(const CheckedJob& job, const Calibration& calibration) {
  return std::make_unique<Calibrated>(job, calibration);
}

}  // namespace commreplay
