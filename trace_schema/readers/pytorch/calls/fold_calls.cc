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

constexpr Level kByExactness[] = {Level::kOperator, Level::kRecord, Level::kAnnotation,
                                  Level::kFunctional};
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

// The batch that the capture saw an operation in, or 0. Those of gloo are left to MergeHostBatches.
int64_t MarkedBatch(const Nest& nest) {
  return nest.mark() && nest.at(Level::kRecord) ? nest.mark()->marked_batch : 0;
}

// Whether two neighbouring sends or receives belong to one batch. `at_batch_end` says that the
// later one is known to be in a batch.
bool ShareBatch(const Nest& earlier, const Nest& later, bool at_batch_end) {
  const Layer* a = earlier.at(Level::kRecord);
  const Layer* b = later.at(Level::kRecord);
  if (a && b && !SameGroup(*a, *b)) return false;
  if (MarkedBatch(earlier) != 0 || MarkedBatch(later) != 0) {
    return MarkedBatch(earlier) == MarkedBatch(later);
  }
  if (a && b && a->counts_point_to_point.value_or(false) && a->sequence) {
    return a->sequence == b->sequence;
  }
  // Outside a batch each has an annotation of its own.
  return at_batch_end && (!earlier.at(Level::kAnnotation) || later.at(Level::kAnnotation));
}

class Folder {
 public:
  void Add(const Layer& layer) {
    Thread& thread = threads_[layer.place.thread];
    if (layer.level == Level::kWait || layer.level == Level::kTensorWait) {
      CloseRun(thread, nullptr);
      trace_.waits.push_back(&layer);
    } else if (layer.level == Level::kWaitMark) {
      marked_waits_.push_back(&layer);
    } else if (layer.level == Level::kIssueMark) {
      if (thread.latest) trace_.calls[*thread.latest].nests.back().Add(layer);
    } else if (layer.level == Level::kBatchEnd) {
      CloseRun(thread, &layer);
    } else if (IsHostAnnotation(layer) && layer.place.time) {
      trace_.host_spans.push_back(&layer);
    } else if (thread.latest && Continues(trace_.calls[*thread.latest].nests.back(), layer)) {
      trace_.calls[*thread.latest].nests.back().Add(layer);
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
      const Layer* record = call.nests.front().at(Level::kRecord);
      // NCCL's process group annotates a send or receive only outside a batch.
      const bool shown = record && (saw_batch_end_ || record->counts_point_to_point.has_value() ||
                                    call.nests.front().at(Level::kAnnotation));
      call.batching = shown || call.nests.front().mark() ? Batching::kAlone : Batching::kUnrecorded;
      if (MarkedBatch(call.nests.front()) != 0) call.batching = Batching::kBatched;
    }
    AttachMarkedWaits(marked_waits_, trace_.calls);
    std::ranges::stable_sort(trace_.waits, Precedes, &Layer::place);
    return std::move(trace_);
  }

 private:
  struct Thread {
    std::optional<size_t> latest;
    // The calls since the latest wait or end of a batch.
    std::vector<size_t> run;
  };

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
  std::vector<const Layer*> marked_waits_;
  std::set<std::string_view> unknown_names_;
  bool saw_batch_end_ = false;
};

}  // namespace

void Nest::Add(const Layer& layer) {
  const Layer*& slot =
      layer.level == Level::kIssueMark ? mark_ : layers_[static_cast<size_t>(layer.level)];
  if (slot == nullptr) slot = &layer;
}

const Layer& Nest::outermost() const {
  return **std::ranges::find_if(layers_, [](const Layer* layer) { return layer != nullptr; });
}

const Layer& Nest::innermost() const {
  return **std::find_if(layers_.rbegin(), layers_.rend(),
                        [](const Layer* layer) { return layer != nullptr; });
}

absl::InlinedVector<const Layer*, kCallLevelCount> Nest::Witnesses() const {
  const std::optional<Kind> own_kind = kind();
  absl::InlinedVector<const Layer*, kCallLevelCount> witnesses;
  for (const Level level : kByExactness) {
    const Layer* layer = at(level);
    if (layer && (!layer->kind || layer->kind == own_kind)) witnesses.push_back(layer);
  }
  if (mark_ != nullptr) witnesses.push_back(mark_);
  return witnesses;
}

std::optional<Kind> Nest::kind() const {
  for (const Level level : kByExactness) {
    if (at(level) && at(level)->kind) return at(level)->kind;
  }
  return std::nullopt;
}

std::optional<Fabric> Nest::fabric() const {
  for (const Level level : {Level::kAnnotation, Level::kRecord, Level::kOperator}) {
    if (at(level) && at(level)->fabric) return at(level)->fabric;
  }
  for (const auto side : {&Layer::inputs, &Layer::outputs}) {
    const Tensors& tensors = First(side);
    if (tensors && !tensors->empty() && tensors->front().on_host) return Fabric::kHost;
  }
  return std::nullopt;
}

void FoldedCall::AddWork(TimeSpan span, std::optional<int64_t> on_stream) {
  if (work) {
    work = TimeSpan{std::min(work->start, span.start), std::max(work->end, span.end)};
  } else {
    work = span;
    stream = on_stream;
  }
}

bool Precedes(const Place& a, const Place& b) {
  return a.time && b.time ? a.time->start < b.time->start : a.id < b.id;
}

FoldedTrace FoldCalls(std::span<const Layer> layers, Notes& notes) {
  std::vector<const Layer*> ordered;
  ordered.reserve(layers.size());
  for (const Layer& layer : layers) ordered.push_back(&layer);
  std::ranges::stable_sort(ordered, {}, [](const Layer* layer) {
    const std::optional<TimeSpan>& time = layer->place.time;
    return std::tuple(time ? time->start.count() : layer->place.id, layer->level,
                      time ? -time->duration().count() : 0);
  });
  Folder folder;
  for (const Layer* layer : ordered) folder.Add(*layer);
  return std::move(folder).Finish(notes);
}

}  // namespace commreplay::pytorch
