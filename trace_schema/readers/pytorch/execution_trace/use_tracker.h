#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_EXECUTION_TRACE_USE_TRACKER_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_EXECUTION_TRACE_USE_TRACKER_H_

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "trace_schema/readers/pytorch/calls/layer.h"

namespace commreplay::pytorch {

// The bytes of a storage that a tensor covers.
struct Region {
  int64_t storage = 0;
  int64_t begin = 0;
  int64_t end = 0;
};

Region RegionOf(const Tensor& tensor);

// Finds the first use of each call's output, from an execution trace's nodes in file order. It
// remembers only outputs that are still unused. It also counts the ordinals of Place.
class UseTracker {
 public:
  // Results go into `layers`, which may grow meanwhile.
  explicit UseTracker(std::vector<Layer>& layers) : layers_(layers) {}

  void SeeLayer(int32_t index);

  // `read` is empty for an operator that only allocates.
  void SeeOperator(Place place, std::span<const Region> read, std::span<const Region> returned);

 private:
  struct Unused {
    Region region;
    int32_t layer = 0;
  };

  void Count(Place& place);
  void Touch(const Region& region, const Place& place, int32_t user_layer);

  std::vector<Layer>& layers_;
  absl::flat_hash_map<int64_t, std::vector<Unused>> unused_by_storage_;
  int32_t latest_call_layer_ = kNoIndex;
  // By thread and name, since threads interleave differently in each step.
  absl::flat_hash_map<std::pair<int32_t, uint32_t>, int32_t> counts_since_call_;
};

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_EXECUTION_TRACE_USE_TRACKER_H_
