#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_FOLD_CALLS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_FOLD_CALLS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>
#include "absl/container/inlined_vector.h"
#include "trace_schema/model/note.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/readers/pytorch/calls/layer.h"

namespace commreplay::pytorch {

// The layers that one operation left, by level.
class Nest {
 public:
  explicit Nest(const Layer& outermost) { Add(outermost); }

  // Keeps the first layer of each level.
  void Add(const Layer& layer);

  const Layer* at(Level level) const { return layers_[static_cast<size_t>(level)]; }
  // What tools/capture says of the operation, or null.
  const Layer* mark() const { return mark_; }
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
};

struct FoldedCall {
  // Several for a batch of sends and receives. Each has a kind.
  std::vector<Nest> nests;
  Batching batching = Batching::kAlone;
  Place issue;
  // The layer is null where the wait is no operator, but a mark or the end of an annotation.
  std::optional<Place> wait;
  const Layer* wait_layer = nullptr;
  std::optional<TimeSpan> work;
  std::optional<int64_t> stream;
  std::optional<TimeSpan> launch;
  bool on_callers_stream = false;
  std::optional<Nanos> idle_since;

  Kind kind() const { return *nests.front().kind(); }
  // Widens `work` to cover one more kernel or span.
  void AddWork(TimeSpan span, std::optional<int64_t> on_stream);
};

struct FoldedTrace {
  // Both are in order of issue.
  std::vector<FoldedCall> calls;
  std::vector<const Layer*> waits;
  // With times, gloo's annotations lie on other threads than their calls; see AttachHostSpans.
  std::vector<const Layer*> host_spans;
};

// Whether `a` was entered before `b`: by time if both have one, and else by id.
bool Precedes(const Place& a, const Place& b);

// Folds layers into calls by their order on each thread. Parent links are no more than a hint: gloo
// corrupts them, and parents can be absent. All layers have a time, or none has.
FoldedTrace FoldCalls(std::span<const Layer> layers, Notes& notes);

// Gives each call its first wait. A wait for a call made before the recording is ignored.
// `device_ops` decide between calls where a wait does not say which it is for.
void MatchWaits(FoldedTrace& trace, std::span<const DeviceOp> device_ops, Notes& notes);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_FOLD_CALLS_H_
