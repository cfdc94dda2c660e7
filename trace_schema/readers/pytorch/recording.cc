#include "trace_schema/readers/pytorch/recording.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "trace_schema/model/free_memory.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/nearly_sorted.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/file_record.h"
#include "trace_schema/readers/pytorch/calls/capture_marks.h"
#include "trace_schema/readers/pytorch/calls/fold_calls.h"
#include "trace_schema/readers/pytorch/calls/nest_ops.h"
#include "trace_schema/readers/pytorch/calls/server_operators.h"
#include "trace_schema/readers/pytorch/fsdp.h"
#include "trace_schema/readers/pytorch/kineto/kineto.h"

namespace commreplay::pytorch {
namespace {

template <typename T>
void MoveToEnd(std::vector<T>& from, std::vector<T>& to) {
  if (to.empty()) return to.swap(from);
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

absl::Status TooManyCalls() {
  return InputError("it holds more than the limit of {} calls a rank; record fewer steps",
                    kMaxCallsPerRank);
}

// Times are of use only if every layer has one.
void SettleTimes(Observations& seen, Notes& notes) {
  const auto is_timed = [](const Layer& layer) { return layer.place.time.has_value(); };
  if (!seen.host_extent || std::ranges::all_of(seen.layers, is_timed)) return;
  AddNote(notes, NoteCode::kTimesIncomplete,
          "The trace has times for only some calls, so none is used.");
  seen.host_extent.reset();
  for (Step& step : seen.steps) step.place.time.reset();
  for (OmittedOperator& op : seen.bypasses) op.place.time.reset();
  for (Layer& layer : seen.layers) {
    layer.place.time.reset();
    if (layer.first_use) layer.first_use->time.reset();
  }
}

void AddHostEvents(Observations& seen, Timeline& timeline) {
  // The most that the profiler adds to an event: twice what is usual with shapes, and CUPTI's part.
  constexpr Nanos kProfileCost = std::chrono::microseconds(6);
  constexpr Nanos kGpuProfileCost = std::chrono::microseconds(10);
  PackedList<Nanos> runtime_calls;
  // Most queries are a watchdog's, or fill a wait.
  for (const RuntimeCall& call : seen.device.runtime_calls) {
    if (call.effect != RuntimeCall::Effect::kQuery) runtime_calls.push_back(call.span.start);
  }
  timeline.cost_per_event = runtime_calls.empty() ? kProfileCost : kGpuProfileCost;
  SortNearlySorted(runtime_calls, std::identity());
  std::vector<PackedList<Nanos>> both;
  both.push_back(std::move(seen.host_events));
  both.push_back(std::move(runtime_calls));
  timeline.host_events = MergeSorted(std::move(both), std::identity());
}

absl::StatusOr<Timeline> BuildTimeline(Observations& seen, FoldedTrace& trace,
                                       OmissionCounter& omissions, Notes& notes) {
  Timeline timeline{.host_extent = *seen.host_extent};
  if (timeline.host_extent.duration() > kMaxDuration) {
    return InputError(
        "its events are spread over more than 30 days; the file is damaged, so "
        "record it again");
  }
  SortNearlySorted(seen.operators, [](const HostOperator& op) { return op.span.start; });
  AddHostEvents(seen, timeline);
  AttachHostSpans(trace, seen.operators, notes);
  AttachDeviceActivity(std::move(seen.device), seen.operators, trace, timeline, omissions, notes);
  ReturnFreeMemory(timeline.device_ops.size());
  if (trace.captured_at) DropStepsBeforeGraphs(*trace.captured_at, seen.steps, notes);
  for (const Step& step : seen.steps) timeline.steps.push_back({step.number, *step.place.time});
  return timeline;
}

// NCCL2 records no wait for a call that a later one has found to be over. DDP, which has no waits
// to record, reduces in the backward pass.
void NoteWaitsWithoutRecords(const FoldedTrace& trace, const Observations& seen, Notes& notes) {
  const bool has_backward =
      std::ranges::count(seen.step_evidence, StepSign::kBackward, &StepEvidence::sign) > 0;
  Nanos in_doubt{0};
  for (const FoldedCall& call : trace.calls) {
    const Nest& nest = call.nests.front();
    if (!nest.nccl2_record() || nest.mark() || call.wait || !call.work || call.on_callers_stream ||
        nest.First(&Layer::asynchronous) == false || call.kind() == Kind::kSend ||
        (has_backward && call.kind() == Kind::kAllReduce) || !call.sequence()) {
      continue;
    }
    in_doubt += call.work->duration();
  }
  if (100 * ToMicros(in_doubt) < ToMicros(seen.host_extent->duration())) return;
  AddNote(
      notes, NoteCode::kStreamWaitsUnknown,
      "The profile shows no wait for some asynchronous calls. From PyTorch 2.15 a wait for a call "
      "that is over leaves no record, so a step on a slower network may be longer than it seems. "
      "commreplay_capture records such waits.");
}

// Makes the calls, each with no more than its group.
absl::Status AddCalls(const FoldedTrace& trace, Recording& recording) {
  GroupTable& groups = recording.groups;
  std::vector<RecordedCall>& calls = recording.file.record.calls;
  const Fabric usual = groups.OnlyFabric().value_or(recording.backend.value_or(Fabric::kDevice));
  std::optional<BindingGroups> bindings;
  calls.reserve(trace.calls.size());
  for (const FoldedCall& call : trace.calls) {
    Fabric fabric = call.nests.front().fabric().value_or(usual);
    GroupHint hint = HintOf(call);
    if (call.is_through_binding()) {
      if (!bindings) bindings.emplace(groups.DeclaredGroups(), trace.calls);
      hint = bindings->Complete(hint, recording.file.record.notes);
      fabric = Fabric::kDevice;
    }
    CR_ASSIGN_OR_RETURN(calls.emplace_back().group, groups.Use(hint, fabric));
  }
  // Rooted calls, sends and receives do not show the process's own rank, but their waits do. One
  // that names no group may have been matched to another group's call.
  const bool one_group =
      std::ranges::all_of(calls, [](const RecordedCall& call) { return call.group == 0; });
  for (size_t i = 0; i < calls.size(); ++i) {
    const Layer* wait = trace.calls[i].wait_layer;
    if (wait && wait->group.own_rank && (one_group || !wait->group.name.empty())) {
      groups.SuggestOwnRank(calls[i].group, *wait->group.own_rank);
    }
  }
  return absl::OkStatus();
}

// Positions leave room for a wait that is known only to follow a node.
Mark MarkOf(const Place& place, bool after = false) {
  return {.position = 2 * place.id + (after ? 1 : 0), .thread = place.thread, .time = place.time};
}

// Fills in where each call stands in the program, and the keys that find those places in a profile.
class CallPlacer {
 public:
  CallPlacer(const Observations& seen, const FoldedTrace& trace, FileRecord& file)
      : seen_(seen), trace_(trace), file_(file), call_of_layer_(seen.layers.size(), kNoIndex) {
    for (size_t i = 0; i < trace.calls.size(); ++i) {
      if (trace.calls[i].in_graph) continue;
      for (const Nest& nest : trace.calls[i].nests) {
        for (const Level level : {Level::kOperator, Level::kRecord}) {
          if (nest.at(level))
            call_of_layer_[nest.at(level) - seen.layers.data()] = static_cast<int32_t>(i);
        }
      }
    }
  }

  void PlaceCall(size_t index) {
    const FoldedCall& folded = trace_.calls[index];
    RecordedCall& call = file_.record.calls[index];
    CallKeys& keys = file_.keys.emplace_back(CallKeys{folded.issue.record_function_id});
    call.issue = MarkOf(folded.issue);
    call.step_number = StepAt(seen_.steps, folded.issue);
    if (folded.wait) call.wait = MarkOf(*folded.wait, folded.wait_layer == nullptr);
    if (folded.wait_layer && !folded.wait_is_guessed) keys.wait = KeyOf(*folded.wait);

    const Layer* used = FirstUsed(index);
    if (used == nullptr) return;
    if (used->first_use_layer == kNoIndex) {
      if (call.issue.time && !used->first_use->time) return;
      call.first_use = MarkOf(*used->first_use);
      keys.first_use = KeyOf(*used->first_use);
      return;
    }
    // A later call on the same stream needs no wait, so it shows none.
    const int32_t user = call_of_layer_[used->first_use_layer];
    if (user <= static_cast<int32_t>(index)) return;
    if (file_.record.calls[user].group == call.group &&
        file_.record.groups[call.group].fabric == Fabric::kDevice) {
      return;
    }
    call.first_use = MarkOf(trace_.calls[user].issue);
    keys.first_use = OperatorKey{.after_call = user, .ordinal = kNoIndex};
  }

 private:
  const Layer* FirstUsed(size_t index) const {
    const Layer* first = nullptr;
    for (const Nest& nest : trace_.calls[index].nests) {
      const Layer* layer = nest.at(Level::kRecord);
      if (!layer || !layer->first_use || layer->is_leg) layer = nest.at(Level::kOperator);
      if (!layer || !layer->first_use) continue;
      const int32_t user = layer->first_use_layer;
      if (user != kNoIndex && call_of_layer_[user] == static_cast<int32_t>(index)) continue;
      if (!first || Precedes(*layer->first_use, *first->first_use)) first = layer;
    }
    return first;
  }

  OperatorKey KeyOf(const Place& place) const {
    return {place.record_function_id, place.name_hash,
            place.after_layer == kNoIndex ? kNoIndex : call_of_layer_[place.after_layer],
            place.ordinal};
  }

  const Observations& seen_;
  const FoldedTrace& trace_;
  FileRecord& file_;
  std::vector<int32_t> call_of_layer_;
};

// In old traces sends and receives advance the group's only counter, and so differently by rank.
void SetSequences(const FoldedTrace& trace, RankRecord& record) {
  std::vector<bool> has_point_to_point(record.groups.size());
  for (size_t i = 0; i < trace.calls.size(); ++i) {
    if (IsPointToPoint(trace.calls[i].kind())) has_point_to_point[record.calls[i].group] = true;
  }
  for (size_t i = 0; i < trace.calls.size(); ++i) {
    RecordedCall& call = record.calls[i];
    const Layer* layer = trace.calls[i].nests.front().at(Level::kRecord);
    if (layer == nullptr || IsPointToPoint(trace.calls[i].kind())) continue;
    const bool group_known = !record.groups[call.group].name.empty() || layer->group.handle;
    if (group_known && (layer->counts_point_to_point || !has_point_to_point[call.group])) {
      call.sequence = trace.calls[i].sequence();
    }
  }
}

// Without a layer around them, the legs of an uneven call are calls of their own. Each member in
// turn is the root.
void SetRootsOfLegs(const FoldedTrace& trace, RankRecord& record) {
  std::vector<int32_t> legs_so_far(record.groups.size());
  for (size_t i = 0; i < trace.calls.size(); ++i) {
    RecordedCall& call = record.calls[i];
    const std::optional<int32_t> size = record.groups[call.group].size;
    if (!size || !trace.calls[i].nests.front().outermost().is_leg) continue;
    const GroupRank root(legs_so_far[call.group]++ % *size);
    for (Op& op : call.ops) op.root_or_peer = root;
  }
}

std::vector<Surroundings> SurroundingsOfCalls(const FoldedTrace& trace, Observations& seen) {
  std::vector<std::optional<ThreadPlace>> places;
  for (const FoldedCall& call : trace.calls) {
    // A call in a graph has the place of its launch, and its layers that of its capture, if any.
    const Place& own = call.nests.front().outermost().place;
    const Place& place = own.time || !call.in_graph ? own : call.issue;
    std::optional<ThreadPlace>& found = places.emplace_back();
    if (!seen.host_extent) found = {place.thread, place.id};
    if (seen.host_extent && place.time) found = {place.thread, place.time->start.count()};
  }
  return std::move(seen.host_extent ? seen.scopes_by_time : seen.scopes_by_id).Around(places);
}

void NoteServer(const FoldedTrace& trace, const Observations& seen, Notes& notes) {
  if (std::ranges::count(seen.step_evidence, StepSign::kServerIteration, &StepEvidence::sign) > 0 ||
      std::ranges::any_of(trace.calls, &FoldedCall::is_through_binding)) {
    AddNote(notes, InferenceServerNote());
  }
}

absl::Status DescribeCalls(const FoldedTrace& trace, std::span<const Surroundings> around,
                           RankRecord& record) {
  OpBuilder builder(record.notes);
  for (size_t i = 0; i < trace.calls.size(); ++i) {
    const FoldedCall& folded = trace.calls[i];
    RecordedCall& call = record.calls[i];
    const RecordedGroup& group = record.groups[call.group];
    call.in_graph = folded.in_graph;
    for (const Nest& nest : folded.nests) {
      if (const absl::Status status = builder.Append(nest, group, call); !status.ok()) {
        return InContext(status, fmt::format("call {}", i + 1));
      }
    }
    call.origin = around[i].origin;
    if (around[i].in_fsdp_reduction) std::ranges::for_each(call.ops, AssumeFsdpReduceOp);
    call.batching = folded.batching;
    const Layer* layer = folded.nests.front().at(Level::kRecord);
    if (layer && layer->group.pair) call.carrier = MessageCarrier::kPair;
    call.synchronous = folded.nests.front().First(&Layer::asynchronous) == false;
    call.work = folded.work;
    call.stream = folded.stream;
    call.launch = folded.launch;
    call.on_callers_stream = folded.on_callers_stream || folded.is_through_binding();
    call.idle_since = folded.idle_since;
    if (record.timeline && !call.work && group.size != 1 && record.world_size != 1) {
      AddNote(
          record.notes, NoteCode::kKernelsMissing,
          folded.launch
              ? "Some calls have no recorded time, because the profiler failed to time their "
                "kernels."
              : "Some calls have no recorded time, because the profile lacks their kernels: GPU "
                "activity was not recorded, or its buffer filled up.");
    }
  }
  SetSequences(trace, record);
  SetRootsOfLegs(trace, record);
  return absl::OkStatus();
}

}  // namespace

void Observations::CoverHostSpan(TimeSpan span) {
  const TimeSpan so_far = host_extent.value_or(span);
  host_extent = TimeSpan{std::min(so_far.start, span.start), std::max(so_far.end, span.end)};
}

void Observations::AddBypass(const OperatorName& name, const Place& place) {
  using Sort = OmittedOperator::Sort;
  bypasses.push_back({FamilyOf(*name.bypass), place, place.id,
                      name.is_fused_bypass ? Sort::kFused : Sort::kPlain});
}

absl::Status Observations::Append(Observations&& later) {
  MoveToEnd(later.layers, layers);
  MoveToEnd(later.steps, steps);
  MoveToEnd(later.step_evidence, step_evidence);
  host_events.Append(std::move(later.host_events));
  MoveToEnd(later.bypasses, bypasses);
  scopes_by_id.Append(std::move(later.scopes_by_id));
  scopes_by_time.Append(std::move(later.scopes_by_time));
  if (later.host_extent) CoverHostSpan(*later.host_extent);
  operators.Append(std::move(later.operators));
  device.Append(std::move(later.device));
  return layers.size() > kMaxCallsPerRank * kCallLevelCount ? TooManyCalls() : absl::OkStatus();
}

void Observations::Shift(Nanos offset) {
  const auto shift = [offset](TimeSpan& span) { span = {span.start + offset, span.end + offset}; };
  for (Layer& layer : layers) shift(*layer.place.time);
  for (Step& step : steps) shift(*step.place.time);
  for (StepEvidence& evidence : step_evidence) shift(*evidence.time);
  for (OmittedOperator& op : bypasses) shift(*op.place.time);
  scopes_by_time.Shift(offset.count());
  host_events.Shift(offset);
  if (host_extent) shift(*host_extent);
  operators.Shift(offset);
  device.Shift(offset);
}

absl::StatusOr<FileRecord> Assemble(Recording recording) {
  Observations& seen = recording.seen;
  FileRecord& file = recording.file;
  RankRecord& record = file.record;
  SettleTimes(seen, record.notes);
  SortNearlySorted(seen.host_events, std::identity());
  SettleSteps(seen, record.notes);
  FoldedTrace trace = FoldCalls(seen.layers, record.notes);
  NoteServer(trace, seen, record.notes);
  OmissionCounter omissions(std::move(seen.bypasses), trace);
  if (seen.host_extent) {
    CR_ASSIGN_OR_RETURN(record.timeline, BuildTimeline(seen, trace, omissions, record.notes));
  }
  // Only its kernel shows that a server's operator called NCCL.
  std::erase_if(trace.calls, [](const FoldedCall& call) {
    return call.is_through_binding() && !call.work && !call.launch;
  });
  if (trace.calls.size() > kMaxCallsPerRank) return TooManyCalls();
  for (const Step& step : seen.steps) record.step_numbers.push_back(step.number);
  record.omitted = std::move(omissions).Finish(trace.calls, seen.steps);
  const PackedList<DeviceOp> no_ops;
  MatchWaits(trace, record.timeline ? record.timeline->device_ops : no_ops, record.notes);
  if (record.timeline) {
    InferHostWaits(trace.calls, seen, record.notes);
    NoteWaitsWithoutRecords(trace, seen, record.notes);
  }
  MergeHostBatches(trace.calls);

  CR_RETURN_IF_ERROR(AddCalls(trace, recording));
  record.groups = std::move(recording.groups).Finish(file.summary, record.notes);
  record.world_size = file.summary.world_size;
  CR_RETURN_IF_ERROR(DescribeCalls(trace, SurroundingsOfCalls(trace, seen), record));

  CallPlacer placer(seen, trace, file);
  for (size_t i = 0; i < trace.calls.size(); ++i) placer.PlaceCall(i);
  if (record.timeline) OrderMarksByTime(record.calls);
  if (!record.calls.empty()) file.operators = std::move(seen.operators);
  return std::move(file);
}

}  // namespace commreplay::pytorch
