
#include <algorithm>
#include <utility>

#include "trace_schema/link/join/assign_ranks.h"
#include "trace_schema/link/join/join_rank.h"
#include "trace_schema/link/join/operator_finder.h"
#include "trace_schema/model/nearly_sorted.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/readers/file_record.h"

namespace commreplay {
namespace {

// The host time around the paired calls, `first` to `last` of the profile: their whole steps, as
// far as no other call lies in them.
TimeSpan CommonWindow(const RankRecord& profile, size_t first, size_t last) {
  const std::vector<RecordedCall>& calls = profile.calls;
  TimeSpan window{Nanos::min(), Nanos::max()};
  if (first > 0)
    window.start = std::min(calls[first - 1].issue.time->end, calls[first].issue.time->start);
  if (last + 1 < calls.size()) {
    window.end = std::max(calls[last + 1].issue.time->start, calls[last].issue.time->end);
  }
  for (const StepMarker& step : profile.timeline->steps) {
    if (first > 0 && step.number == calls[first].step_number) {
      window.start = std::max(window.start, step.span.start);
    }
    if (last + 1 < calls.size() && step.number == calls[last].step_number) {
      window.end = std::min(window.end, step.span.end);
    }
  }
  return window;
}

void Clip(Timeline& timeline, TimeSpan window) {
  const auto outside = [&](Nanos time) { return time < window.start || time >= window.end; };
  const auto clip = [&](TimeSpan& span) {
    span = {std::max(span.start, window.start), std::min(span.end, window.end)};
  };
  clip(timeline.host_extent);
  for (StepMarker& step : timeline.steps) clip(step.span);
  std::erase_if(timeline.steps,
                [](const StepMarker& step) { return step.span.end <= step.span.start; });
  timeline.device_ops.EraseIf(
      [&](const DeviceOp& op) { return outside(op.launch.value_or(op.span).start); });
  std::erase_if(timeline.host_syncs,
                [&](const HostSync& sync) { return outside(sync.span.start); });
  std::erase_if(timeline.stream_waits, [&](const StreamWait& wait) { return outside(wait.at); });
  std::erase_if(timeline.event_records, [&](const EventRecord& one) { return outside(one.at); });
  std::erase_if(timeline.full_queue, [&](const TimeSpan& span) { return outside(span.start); });
  timeline.host_events.EraseIf(outside);
}

// Keeps of the profile's timeline what lies around the paired calls.
Timeline CommonTimeline(RankRecord& profile, const CallPairing& pairing, Notes& notes) {
  std::vector<bool> paired(profile.calls.size());
  for (const int32_t partner : pairing.partners) {
    if (partner != kNoIndex) paired[partner] = true;
  }
  const size_t first = std::ranges::find(paired, true) - paired.begin();
  const size_t last = paired.rend() - std::find(paired.rbegin(), paired.rend(), true) - 1;
  const TimeSpan window = CommonWindow(profile, first, last);
  Timeline timeline = *std::move(profile.timeline);
  for (size_t i = first; i <= last; ++i) {
    const RecordedCall& call = profile.calls[i];
    if (paired[i]) continue;
    AddNote(notes, NoteCode::kCallsOnlyInProfile,
            "Calls that only the profile shows are not replayed.");
    profile.omitted.push_back({"calls that the execution trace lacks", call.step_number, 1});
    if (call.work) profile.omitted.back().time = call.work->duration();
    if (call.work && call.stream && profile.groups[call.group].fabric == Fabric::kDevice) {
      timeline.device_ops.push_back({*call.work, *call.stream, call.issue.time, call.issue.thread});
    }
  }
  SortNearlySorted(timeline.device_ops, [](const DeviceOp& op) { return op.span.start; });
  if (first > 0 || last + 1 < paired.size()) {
    AddNote(notes, NoteCode::kProfileTrimmed,
            "The profile covers more than the execution trace; only their common part is used.");
    Clip(timeline, window);
  }
  return timeline;
}

void TakeTimes(const RecordedCall& timed, const CallKeys& keys, const OperatorFinder& finder,
               const CallPairing& pairing, TimeSpan extent, RecordedCall& call) {
  const auto find = [&](const std::optional<OperatorKey>& key,
                        const std::optional<Mark>& traced) -> std::optional<Mark> {
    if (!key || !traced) return std::nullopt;
    const std::optional<Mark> mark = finder.Find(
        *key, *traced, key->after_call == kNoIndex ? kNoIndex : pairing.partners[key->after_call]);
    const bool fits =
        mark && mark->time->start >= timed.issue.time->start && mark->time->start <= extent.end;
    return fits ? mark : std::nullopt;
  };
  if (call.wait) {
    // Gloo's waits are no operators, and the profile finds them by its own means.
    call.wait = keys.wait ? find(keys.wait, call.wait) : timed.wait;
  }
  call.first_use = find(keys.first_use, call.first_use);
  call.issue = timed.issue;
  call.step_number = timed.step_number;
  call.work = timed.work;
  call.stream = timed.stream;
  call.launch = timed.launch;
  call.on_callers_stream = timed.on_callers_stream;
  call.idle_since = timed.idle_since;
  if (!timed.origin.empty()) call.origin = timed.origin;
}

// What the profile had to guess about its calls, the execution trace knows.
bool IsSettledByTrace(const Note& note) {
  return note.code == NoteCode::kWaitsInferred || note.code == NoteCode::kGlooWaitsInferred ||
         note.code == NoteCode::kStreamWaitsUnknown || note.code == NoteCode::kMembersContinued ||
         note.kind == "assumed";
}

}  // namespace

void DropStepAfterLoop(FileRecord& profile) {
  std::optional<Timeline>& timeline = profile.record.timeline;
  if (!profile.captured || !timeline || timeline->steps.size() < 2) return;
  const StepMarker last = timeline->steps.back();
  const auto is_in_last = [&](const RecordedCall& call) {
    return call.issue.time->end >= last.span.start;
  };
  if (last.number == profile.captured->profile.end() &&
      std::ranges::none_of(profile.record.calls, is_in_last)) {
    Clip(*timeline, {Nanos::min(), last.span.start});
    for (RecordedCall& call : profile.record.calls) {
      if (call.wait && call.wait->time->start >= last.span.start) call.wait.reset();
    }
  }
}

absl::StatusOr<RankRecord> AttachTimings(FileRecord trace, FileRecord profile) {
  const CallPairing pairing = PairCalls(trace, profile);
  RankRecord record = std::move(trace.record);
  if (pairing.partners.empty() || !profile.record.timeline) {
    // Pids alone prove nothing: the two recorders can report different ones for one process.
    if (trace.summary.pid != profile.summary.pid && !profile.record.calls.empty()) {
      return TwoJobs(trace.summary, profile.summary,
                     "are of different processes and hold different calls");
    }
    AddNote(record.notes, NoteCode::kProfileOfOtherCalls,
            "A profile holds other calls than its rank's execution trace, so its times are not "
            "used; record both over the same steps, or give only the profiles.");
    return record;
  }
  // The steps are the profile's.
  std::erase_if(record.notes,
                [](const Note& note) { return note.code == NoteCode::kStepsInferred; });
  for (const Note& note : profile.record.notes) {
    if (!IsSettledByTrace(note)) AddNote(record.notes, note);
  }
  if (!pairing.by_id) {
    AddNote(record.notes, NoteCode::kCallsPairedByOrder,
            "The profile and the execution trace share no ids, so their calls are paired by order, "
            "kind and size.");
  }
  record.timeline = CommonTimeline(profile.record, pairing, record.notes);
  record.unrecorded_step = profile.record.unrecorded_step;
  record.omitted = std::move(profile.record.omitted);
  const bool guessed_waits = HasNote(record.notes, NoteCode::kWaitAmbiguous);
  OperatorFinder finder(trace, profile, pairing.by_id);
  for (size_t i = 0; i < record.calls.size(); ++i) {
    if (pairing.partners[i] == kNoIndex) continue;
    finder.PairThreads(record.calls[i], profile.record.calls[pairing.partners[i]]);
  }
  std::vector<RecordedCall> calls;
  for (size_t i = 0; i < record.calls.size(); ++i) {
    if (pairing.partners[i] == kNoIndex) {
      AddNote(record.notes, NoteCode::kExecutionTraceTrimmed,
              "The execution trace covers more than the profile; only the calls with times are "
              "used. Give the execution traces alone to use them all.");
      continue;
    }
    RecordedCall& call = calls.emplace_back(std::move(record.calls[i]));
    const RecordedCall& timed = profile.record.calls[pairing.partners[i]];
    if (call.step_number && timed.step_number && call.step_number != timed.step_number) {
      AddNote(record.notes, NoteCode::kProfileOfOtherSteps,
              "The execution trace and the profile are of different steps, taken to be alike.");
    }
    const bool waited = call.wait.has_value();
    TakeTimes(timed, trace.keys[i], finder, pairing, record.timeline->host_extent, call);
    if (!call.wait && (guessed_waits || record.groups[call.group].fabric == Fabric::kHost)) {
      call.wait = timed.wait;
    }
    if (waited && !call.wait) {
      AddNote(record.notes, NoteCode::kWaitsNotInProfile,
              "Waits that the profile does not show are left out.");
    }
  }
  // The capture's header has said so already.
  if (!profile.captured && !HasNote(record.notes, NoteCode::kProfileOfOtherSteps)) {
    record.timeline->cost_per_event += kExecutionTraceCost;
  }
  record.calls = std::move(calls);
  OrderMarksByTime(record.calls);
  return record;
}

}  // namespace commreplay
