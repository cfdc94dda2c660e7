#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_TRANSFORMS_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_TRANSFORMS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/link/match/trim.h"
#include "trace_schema/transform/select.h"

namespace commreplay {

// What the user wants changed. Each empty field changes nothing.
struct Transforms {
  std::vector<Kind> kinds;
  std::vector<std::string> groups;
  std::optional<NumberRange> steps;
  bool even_splits = false;
  std::vector<NumberRange> ranks;
  std::optional<int32_t> world_size;
  std::optional<double> scale_bytes;
  // Those that `world_size` may change. Without any, only a data-parallel one.
  std::vector<std::string> dimensions;

  bool any() const {
    return !kinds.empty() || !groups.empty() || steps || even_splits || !ranks.empty() ||
           world_size || scale_bytes;
  }
};

// That of the workload which Transform would give. It takes no time.
absl::StatusOr<int32_t> WorldSizeAfter(const Workload& workload, const Transforms& transforms);

// Reconciles a linked workload and applies the transforms in the order of their fields. Absent
// ranks are inferred only where a transform needs them.
absl::StatusOr<Workload> Transform(Workload workload, const Transforms& transforms,
                                   const TrimOptions& trim);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_TRANSFORMS_H_
