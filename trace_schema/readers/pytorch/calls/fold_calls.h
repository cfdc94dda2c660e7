#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_FOLD_CALLS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_FOLD_CALLS_H_

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>
#include "absl/container/inlined_vector.h"
#include "trace_schema/model/note.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/readers/pytorch/calls/layer.h"

namespace commreplay::pytorch {

// Where a send or receive stands in the record of its batch.
struct BatchSlot {
  Kind kind = Kind::kSend;
  // Into the record's inputs or outputs. Absent if that list was too long to be written.
  std::optional<size_t> index;
};

// The layers that one operation left, by level.
class Nest {
 public:
  explicit Nest(const Layer& outermost) { Add(outermost); }

  // Keeps the first layer of each level.
  void Add(const Layer& layer);

  void JoinBatch(const Layer& record, BatchSlot slot);
  // The same outer layers, around the next of the records that NCCL2 writes for a coalesced call.
  Nest WithRecord(const Layer& record) const;

  const Layer* at(Level level) const { return layers_[static_cast<size_t>(level)]; }
  // What tools/capture says of the operation, or null.
  const Layer* mark() const { return mark_; }
  const std::optional<BatchSlot>& batch_slot() const { return batch_slot_; }
  // Null unless the record is of that dialect.
  const Layer* nccl2_record() const;
  const Layer& outermost() const;
  const Layer& innermost() const;

  // Most exact first. Leaves out a layer that describes how the operation was carried out, such as
  // the all_reduce inside a barrier.
  absl::InlinedVector<const Layer*, kCallLevelCount> Witnesses() const;

  // The value of `field` in the first witness that has one.
  template <typename T>
  const std::optional<T>& First(std::optional<T> Layer::* field) const {
    static const std::optional<T> nothing;
    for (const Layer* layer : Witnesses()) {
      if (layer->*field) return layer->*field;
    }
    return nothing;
  }

  std::optional<Kind> kind() const;
  // Absent if no layer shows it.
  std::optional<Fabric> fabric() const;

 private:
  std::array<const Layer*, kCallLevelCount> layers_ = {};
  const Layer* mark_ = nullptr;
  std::optional<BatchSlot> batch_slot_;
};

struct FoldedCall {
  // Several for a batch of sends and receives, or NCCL2's coalesced call. Each has a kind.
  std::vector<Nest> nests;
  Batching batching = Batching::kAlone;
  Place issue;
  // The layer is null where the wait is no operator, but a mark or the end of an annotation.
  std::optional<Place> wait;
  const Layer* wait_layer = nullptr;
  // The wait's record fits other calls too.
  bool wait_is_guessed = false;
  std::optional<TimeSpan> work;
  std::optional<int64_t> stream;
  std::optional<TimeSpan> launch;
  bool on_callers_stream = false;
  std::optional<Nanos> idle_since;
  bool in_graph = false;
  // The device ran something that was launched inside it, though maybe not its `work`.
  bool ran = false;

  Kind kind() const { return *nests.front().kind(); }
  // Only an inference server's operator shows it.
  bool is_through_binding() const { return nests.front().innermost().is_server_operator; }
  // Such a call cannot be replayed, and is only counted.
  bool is_binding_without_size() const {
    return is_through_binding() && !nests.front().First(&Layer::inputs);
  }
  // Whether NCCL has anything to do for it.
  bool launches_kernel() const;
  // The number that its wait repeats, and that is equal on all members of a collective.
  std::optional<int64_t> sequence() const;
  // Widens `work` to cover one more kernel or span.
  void AddWork(TimeSpan span, std::optional<int64_t> on_stream);
};

struct FoldedTrace {
  // Both are in order of issue.
  std::vector<FoldedCall> calls;
  std::vector<const Layer*> waits;
  // With times, gloo's annotations lie on other threads than their calls; see AttachHostSpans.
  std::vector<const Layer*> host_spans;
  // The outermost layers of the calls that are no known collective.
  std::vector<const Layer*> unknown_calls;
  // Those of kernels that stand for the records of calls.
  std::vector<std::shared_ptr<const Layer>> annotations;
  // When the job had captured the graphs with calls that it made before it launched any.
  std::optional<Nanos> captured_at;
};

// Whether `a` was entered before `b`: by time if both have one, and else by id.
bool Precedes(const Place& a, const Place& b);

// Whether `inner`, which was entered later on the same thread, ran inside `outer`.
bool Encloses(const Layer& outer, const Layer& inner);

// Folds layers into calls by their order on each thread. Parent links are no more than a hint: gloo
// corrupts them, and parents can be absent. All layers have a time, or none has.
FoldedTrace FoldCalls(std::span<const Layer> layers, Notes& notes);

// Gives each call its first wait. A wait for a call made before the recording is ignored.
// `device_ops` decide between calls where a wait does not say which it is for.
void MatchWaits(FoldedTrace& trace, const PackedList<DeviceOp>& device_ops, Notes& notes);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_FOLD_CALLS_H_
