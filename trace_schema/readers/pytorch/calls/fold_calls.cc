#include "trace_schema/readers/pytorch/calls/fold_calls.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/pytorch/calls/capture_marks.h"

namespace commreplay::pytorch {
namespace {

// A damaged file could otherwise give a note for each of its nodes.
constexpr size_t kMaxUnknownNames = 16;

bool IsHostAnnotation(const Layer& layer) {
  return layer.level == Level::kAnnotation && layer.fabric == Fabric::kHost;
}

bool IsPointToPointCall(const FoldedCall& call) {
  const std::optional<Kind> kind = call.nests.front().kind();
  return kind && IsPointToPoint(*kind);
}

bool SameGroup(const Layer& a, const Layer& b) {
  return a.group.name == b.group.name && a.group.handle == b.group.handle;
}

bool ContinuesInTime(const Nest& nest, const Layer& layer) {
  const TimeSpan outer = *nest.outermost().place.time;
  const TimeSpan inner = *layer.place.time;
  // Old profiles round to microseconds, so an inner layer can seem to end just after its call, and
  // the next call to start as this one ends.
  const bool ends_inside =
      layer.level == Level::kAnnotation || inner.end <= outer.end + Nanos(1000);
  if (layer.level > nest.innermost().level) return inner.start <= outer.end && ends_inside;
  return layer.level >= Level::kRecord && nest.outermost().level != Level::kAnnotation &&
         inner.start < outer.end && ends_inside;
}

bool ContinuesInOrder(const Nest& nest, const Layer& layer) {
  const Layer* op = nest.at(Level::kOperator);
  const Layer* record = nest.at(Level::kRecord);
  if (IsHostAnnotation(layer)) return op && !record;
  for (const Layer* outer : {op, record}) {
    if (outer && layer.level >= Level::kRecord && layer.parent_id == outer->place.id) return true;
  }
  const Layer& inner = nest.innermost();
  const bool deeper = layer.level > inner.level;
  const std::optional<Kind> kind = nest.kind();
  if (layer.is_leg && (kind == Kind::kAllGather || kind == Kind::kReduceScatter)) {
    return layer.level == Level::kAnnotation || !record || record->is_leg;
  }
  if (kind == Kind::kBarrier && layer.kind == Kind::kAllReduce && layer.level >= inner.level) {
    return deeper ||
           (layer.sequence && layer.sequence == inner.sequence && SameGroup(layer, inner));
  }
  if (!deeper) return false;
  if (kind) return !layer.kind || layer.kind == kind;
  return layer.parent_id == inner.place.id || inner.level == Level::kRecord;
}

// Whether `layer`, the next on its thread, is one more record of the operation in `nest`.
bool Continues(const Nest& nest, const Layer& layer) {
  return layer.place.time ? ContinuesInTime(nest, layer) : ContinuesInOrder(nest, layer);
}

// Whether `layer` is the record of one more tensor of the coalesced call in `nest`.
bool ContinuesCoalesced(const Nest& nest, const Layer& layer) {
  const Layer* op = nest.at(Level::kOperator);
  const Layer* record = nest.nccl2_record();
  return op && record && layer.level == Level::kRecord && layer.kind == record->kind &&
         Encloses(*op, layer);
}

// The batch that the capture saw an operation in, or 0. Those of gloo are left to MergeHostBatches.
int64_t MarkedBatch(const Nest& nest) {
  return nest.mark() && nest.at(Level::kRecord) ? nest.mark()->marked_batch : 0;
}

// Whether two neighbouring sends or receives belong to one batch. `at_batch_end` says that the
// later one is known to be in a batch.
bool ShareBatch(const Nest& earlier, const Nest& later, bool at_batch_end) {
  const Layer* a = earlier.at(Level::kRecord);
  const Layer* b = later.at(Level::kRecord);
  if (earlier.nccl2_record() || later.nccl2_record() || (a && b && !SameGroup(*a, *b)))
    return false;
  if (MarkedBatch(earlier) != 0 || MarkedBatch(later) != 0) {
    return MarkedBatch(earlier) == MarkedBatch(later);
  }
  if (a && b && a->counts_point_to_point.value_or(false) && a->sequence) {
    return a->sequence == b->sequence;
  }
  // Outside a batch each has an annotation of its own.
  return at_batch_end && (!earlier.at(Level::kAnnotation) || later.at(Level::kAnnotation));
}

// For a send or receive that no other has joined in a batch.
Batching BatchingOf(const Nest& nest, bool saw_batch_end) {
  const Layer* record = nest.at(Level::kRecord);
  // NCCL2 runs it on the group's communicator, just as a batch of one.
  if (nest.nccl2_record()) return record->group.pair ? Batching::kAlone : Batching::kBatched;
  if (MarkedBatch(nest) != 0) return Batching::kBatched;
  // The classic back end annotates a send or receive only outside a batch.
  const bool shown = record && (saw_batch_end || record->counts_point_to_point.has_value() ||
                                nest.at(Level::kAnnotation));
  return shown || nest.mark() ? Batching::kAlone : Batching::kUnrecorded;
}

class Folder {
 public:
  void Add(const Layer& layer) {
    Thread& thread = threads_[layer.place.thread];
    std::vector<Nest>* latest = thread.latest ? &trace_.calls[*thread.latest].nests : nullptr;
    if (layer.level == Level::kWait || layer.level == Level::kTensorWait) {
      AddWait(thread, layer);
    } else if (layer.level == Level::kWaitMark) {
      thread.marked_wait = marked_waits_.size();
      marked_waits_.push_back({&layer});
    } else if (layer.level == Level::kIssueMark) {
      if (latest) latest->back().Add(layer);
    } else if (layer.level == Level::kBatchEnd) {
      CloseRun(thread, &layer);
    } else if (IsHostAnnotation(layer) && layer.place.time) {
      trace_.host_spans.push_back(&layer);
    } else if (layer.is_batch && layer.level == Level::kRecord) {
      AddBatch(thread, layer);
    } else if (layer.is_batch) {
      if (!latest) return;
      for (Nest& nest : *latest) nest.Add(layer);
    } else if (latest && ContinuesCoalesced(latest->back(), layer)) {
      latest->push_back(latest->back().WithRecord(layer));
    } else if (latest && Continues(latest->back(), layer)) {
      latest->back().Add(layer);
    } else {
      thread.latest = trace_.calls.size();
      thread.run.push_back(trace_.calls.size());
      trace_.calls.push_back({.nests = {Nest(layer)}, .issue = layer.place});
    }
  }

  FoldedTrace Finish(Notes& notes) && {
    for (auto& [id, thread] : threads_) CloseRun(thread, nullptr);
    std::erase_if(trace_.calls, [&](const FoldedCall& call) {
      if (call.nests.empty()) return true;
      if (call.nests.front().kind()) return false;
      SetAside(call.nests.front(), notes);
      return true;
    });
    for (FoldedCall& call : trace_.calls) {
      if (!IsPointToPointCall(call) || call.batching == Batching::kBatched) continue;
      call.batching = BatchingOf(call.nests.front(), saw_batch_end_);
    }
    AttachMarkedWaits(marked_waits_, trace_);
    std::ranges::stable_sort(trace_.waits, Precedes, &Layer::place);
    return std::move(trace_);
  }

 private:
  struct Thread {
    std::optional<size_t> latest;
    // The calls since the latest wait or end of a batch.
    std::vector<size_t> run;
    // Into `marked_waits_`: the latest.
    std::optional<size_t> marked_wait;
  };

  void AddWait(Thread& thread, const Layer& wait) {
    CloseRun(thread, nullptr);
    MarkedWait* marked = thread.marked_wait ? &marked_waits_[*thread.marked_wait] : nullptr;
    if (marked && !marked->record && wait.level == Level::kWait && Encloses(*marked->mark, wait)) {
      marked->record = &wait;
    } else {
      trace_.waits.push_back(&wait);
    }
  }

  // In NCCL2 the members of a batch leave only their operators, and one record follows them all.
  // Through torchcomms' own interface they leave nothing.
  void AddBatch(Thread& thread, const Layer& record) {
    const auto length = [](const Tensors& side) {
      return side ? std::optional(side->size()) : std::nullopt;
    };
    // Going backwards, the last slots that have been taken.
    BatchSlot send{Kind::kSend, length(record.inputs)};
    BatchSlot receive{Kind::kRecv, length(record.outputs)};
    FoldedCall batch{.batching = Batching::kBatched, .issue = record.place};
    const auto take = [&](Nest nest, BatchSlot& slot) {
      if (slot.index) --*slot.index;
      nest.JoinBatch(record, slot);
      batch.nests.push_back(nest);
    };
    thread.latest = trace_.calls.size();
    trace_.calls.emplace_back();
    for (; !thread.run.empty(); thread.run.pop_back()) {
      FoldedCall& member = trace_.calls[thread.run.back()];
      if (!IsPointToPointCall(member) || member.nests.front().at(Level::kRecord)) break;
      BatchSlot& slot = member.kind() == Kind::kSend ? send : receive;
      if (slot.index == 0) break;
      take(std::exchange(member.nests, {}).front(), slot);
      batch.issue = member.issue;
      thread.latest = thread.run.back();
    }
    for (BatchSlot* slot : {&receive, &send}) {
      while (slot->index > 0) take(Nest(record), *slot);
    }
    if (batch.nests.empty()) batch.nests.emplace_back(record);
    std::ranges::reverse(batch.nests);
    if (record.place.time) batch.issue.time->end = record.place.time->end;
    const size_t index = *thread.latest;
    CloseRun(thread, nullptr);
    trace_.calls[index] = std::move(batch);
    thread.latest = index;
  }

  // No marker shows where a batch starts, so batches are found backwards from the end of a run.
  void CloseRun(Thread& thread, const Layer* batch_end) {
    saw_batch_end_ |= batch_end != nullptr;
    for (size_t end = thread.run.size(); end > 0; batch_end = nullptr) {
      size_t begin = end - 1;
      const auto call = [&](size_t i) -> FoldedCall& { return trace_.calls[thread.run[i]]; };
      if (IsPointToPointCall(call(begin))) {
        while (begin > 0 && IsPointToPointCall(call(begin - 1)) &&
               ShareBatch(call(begin - 1).nests[0], call(begin).nests[0], batch_end != nullptr)) {
          --begin;
        }
        if (batch_end || end - begin > 1) {
          MergeBatch(std::span(thread.run).subspan(begin, end - begin), batch_end);
          if (end == thread.run.size()) thread.latest.reset();
        }
      }
      end = begin;
    }
    thread.run.clear();
  }

  void MergeBatch(std::span<const size_t> members, const Layer* batch_end) {
    FoldedCall& batch = trace_.calls[members.front()];
    batch.batching = Batching::kBatched;
    for (const size_t member : members.subspan(1)) {
      batch.nests.push_back(trace_.calls[member].nests.front());
      trace_.calls[member].nests.clear();
    }
    const Place& last = batch_end ? batch_end->place : batch.nests.back().outermost().place;
    if (last.time) batch.issue.time->end = std::max(batch.issue.time->end, last.time->end);
  }

  void SetAside(const Nest& nest, Notes& notes) {
    for (const Layer* layer : nest.Witnesses()) {
      if (layer->unknown_name.empty()) continue;
      trace_.unknown_calls.push_back(&nest.outermost());
      if (unknown_names_.size() < kMaxUnknownNames) unknown_names_.insert(layer->unknown_name);
      if (unknown_names_.contains(layer->unknown_name)) {
        AddNote(notes, NoteCode::kUnknownCalls,
                fmt::format("Calls of \"{}\" are not replayed: it is no known collective.",
                            Printable(layer->unknown_name.substr(0, 80))));
      }
      return;
    }
    if (nest.outermost().place.time) {
      // Old profiles do not name their records. One with no annotation inside is a wait.
      trace_.waits.push_back(&nest.outermost());
    } else {
      AddNote(notes, NoteCode::kUnknownRecords,
              "record_param_comms nodes that name no collective are not replayed.");
    }
  }

  FoldedTrace trace_;
  std::map<int32_t, Thread> threads_;
  std::vector<MarkedWait> marked_waits_;
  std::set<std::string_view> unknown_names_;
  bool saw_batch_end_ = false;
};

}  // namespace

bool Precedes(const Place& a, const Place& b) {
  return a.time && b.time ? a.time->start < b.time->start : a.id < b.id;
}

bool Encloses(const Layer& outer, const Layer& inner) {
  if (outer.place.thread != inner.place.thread) return false;
  if (outer.place.time && inner.place.time) return inner.place.time->start < outer.place.time->end;
  return inner.parent_id == outer.place.id;
}

FoldedTrace FoldCalls(std::span<const Layer> layers, Notes& notes) {
  std::vector<const Layer*> ordered;
  ordered.reserve(layers.size());
  for (const Layer& layer : layers) ordered.push_back(&layer);
  std::ranges::stable_sort(ordered, {}, [](const Layer* layer) {
    const std::optional<TimeSpan>& time = layer->place.time;
    // A wait's mark lies around its record.
    const Level level = layer->level == Level::kWaitMark ? Level::kBatchEnd : layer->level;
    return std::tuple(time ? time->start.count() : layer->place.id, level,
                      time ? -time->duration().count() : 0);
  });
  Folder folder;
  for (const Layer* layer : ordered) folder.Add(*layer);
  return std::move(folder).Finish(notes);
}

}  // namespace commreplay::pytorch
