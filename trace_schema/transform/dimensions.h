#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_DIMENSIONS_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_DIMENSIONS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

enum class Parallelism : uint8_t { kUnknown, kData, kTensor, kPipeline, kExpert, kContext };

// "data", and "" for kUnknown.
std::string_view Name(Parallelism parallelism);

// The groups that do one job in different parts of the mesh.
struct Dimension {
  // The mesh's own: the groups' description, or else their name. Groups that have only numbers are
  // named by their shape, as "world" or "groups_of_4_stride_8".
  std::string name;
  // By its name. Without one, by what its traffic shows beyond doubt.
  Parallelism parallelism = Parallelism::kUnknown;
  // Indices into Workload::groups.
  std::vector<int32_t> groups;

  bool splits_model() const {
    return parallelism != Parallelism::kUnknown && parallelism != Parallelism::kData;
  }
};

struct Dimensions {
  // In the order of their first groups.
  std::vector<Dimension> all;
  // By group, an index into `all`. kNoIndex for a group of one, and for one without calls.
  std::vector<int32_t> of_group;
};

Dimensions FindDimensions(const Workload& workload);

// The groups that the user means by `name`: those of that name or description, those of a dimension
// with or without its "mesh_", or those of a kind of parallelism. If no name shows that kind, the
// only dimension that could be it is taken, with a note. The error lists the dimensions.
absl::StatusOr<std::vector<int32_t>> GroupsCalled(const Workload& workload, const std::string& name,
                                                  Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_DIMENSIONS_H_
