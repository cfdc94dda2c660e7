#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_EXECUTION_TRACE_TRACE_NODE_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_EXECUTION_TRACE_TRACE_NODE_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "trace_schema/io/json/view.h"
#include "trace_schema/readers/pytorch/calls/layer.h"
#include "trace_schema/readers/pytorch/execution_trace/use_tracker.h"

namespace commreplay::pytorch {

// The fields of an execution trace's node, in any schema. Nothing is decoded until it is asked for.
struct TraceNode {
  explicit TraceNode(JsonView node);

  // A field that schema 1.0.1 has in the node itself, and later ones among `attrs`.
  JsonView Attribute(std::string_view key) const;

  Place ToPlace(uint32_t name_hash) const;
  std::optional<Layer> ToLayer() const;

  JsonView whole;
  std::string_view name;
  std::optional<int64_t> id;
  std::optional<int64_t> parent_id;
  // The arrays of values.
  JsonView inputs;
  JsonView outputs;
  JsonView attributes;
  // Chakra's linker adds these.
  std::string_view category;
  std::optional<TimeSpan> time;
};

// Appends the tensors among `values`, at any depth.
void AppendRegions(JsonView values, std::vector<Region>& regions);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_EXECUTION_TRACE_TRACE_NODE_H_
