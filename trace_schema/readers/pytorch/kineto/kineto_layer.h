#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_KINETO_LAYER_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_KINETO_LAYER_H_

#include <optional>
#include <string_view>

#include "trace_schema/io/json/view.h"
#include "trace_schema/readers/pytorch/calls/layer.h"

namespace commreplay::pytorch {

// The layer that a profile's host event stands for, without its place. Every one of `args` is
// optional: which are there depends on the release and on `record_shapes`.
std::optional<Layer> KinetoLayer(std::string_view name, JsonView args);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_KINETO_LAYER_H_
