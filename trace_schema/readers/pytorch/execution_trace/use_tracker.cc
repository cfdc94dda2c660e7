#include "trace_schema/readers/pytorch/execution_trace/use_tracker.h"

#include <algorithm>

#include "trace_schema/readers/pytorch/calls/fold_calls.h"

namespace commreplay::pytorch {
namespace {

// More slices of one buffer than any job keeps in flight; beyond it the oldest is forgotten.
constexpr size_t kMaxUnusedPerStorage = 2048;
// PyTorch numbers threads as they first run an operator.
constexpr int32_t kMainThread = 1;

}  // namespace

Region RegionOf(const Tensor& tensor) {
  return {tensor.storage, SaturatingProduct(tensor.offset, tensor.element_bytes),
          SaturatingProduct(SaturatingSum(tensor.offset, tensor.elements), tensor.element_bytes)};
}

void UseTracker::SeeLayer(int32_t index) {
  Layer& layer = layers_[index];
  Count(layer.place);
  if (layer.level != Level::kOperator && layer.level != Level::kRecord) return;
  latest_call_layer_ = index;
  counts_since_call_.clear();
  for (const Tensors* side : {&layer.inputs, &layer.outputs}) {
    if (!*side) continue;
    for (const Tensor& tensor : **side) Touch(RegionOf(tensor), layer.place, index);
  }
  if (!layer.outputs || layer.kind == Kind::kSend) return;
  for (const Tensor& tensor : *layer.outputs) {
    if (tensor.storage == 0 || tensor.elements == 0) continue;
    std::vector<Unused>& unused = unused_by_storage_[tensor.storage];
    if (unused.size() == kMaxUnusedPerStorage) unused.erase(unused.begin());
    unused.push_back({RegionOf(tensor), index});
  }
}

void UseTracker::SeeOperator(Place place, std::span<const Region> read,
                             std::span<const Region> returned) {
  if (unused_by_storage_.empty()) {
    // Nothing that comes before the next call can be a first use.
    return;
  }
  Count(place);
  for (const Region& region : read) Touch(region, place, kNoIndex);
  // Storage ids are addresses. One that an operator returns without having been given it was freed
  // and allocated again, and no longer holds the output.
  for (const Region& region : returned) {
    const auto found = unused_by_storage_.find(region.storage);
    if (found == unused_by_storage_.end()) continue;
    if (std::ranges::find(read, region.storage, &Region::storage) != read.end()) continue;
    std::erase_if(found->second, [&](const Unused& unused) {
      return Precedes(layers_[unused.layer].place, place);
    });
    if (found->second.empty()) unused_by_storage_.erase(found);
  }
}

void UseTracker::Count(Place& place) {
  place.after_layer = latest_call_layer_;
  place.ordinal = counts_since_call_[{place.thread, place.name_hash}]++;
}

void UseTracker::Touch(const Region& region, const Place& place, int32_t user_layer) {
  const auto found = unused_by_storage_.find(region.storage);
  if (found == unused_by_storage_.end()) return;
  std::erase_if(found->second, [&](const Unused& unused) {
    Layer& layer = layers_[unused.layer];
    if (layer.first_use) return true;
    if (region.begin >= unused.region.end || unused.region.begin >= region.end) return false;
    if (!Precedes(layer.place, place)) return false;
    // Gloo, which writes no records, fills the output with operators on its own threads.
    if (layer.level != Level::kRecord && place.thread != layer.place.thread &&
        place.thread != kMainThread) {
      return false;
    }
    layer.first_use = place;
    layer.first_use_layer = user_layer;
    return true;
  });
  if (found->second.empty()) unused_by_storage_.erase(found);
}

}  // namespace commreplay::pytorch
