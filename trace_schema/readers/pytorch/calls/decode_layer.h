#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_DECODE_LAYER_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_DECODE_LAYER_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace_schema/io/json/view.h"
#include "trace_schema/readers/pytorch/calls/layer.h"

namespace commreplay::pytorch {

// One argument of an operator, as far as the recording shows it. The pair [7, true] sets both
// `integer` and `flag`; an empty list is both of integers and of tensors.
struct Argument {
  Tensors tensors;
  std::optional<int64_t> integer;
  std::optional<bool> flag;
  bool is_integer_list = false;
  std::optional<std::vector<int64_t>> integers;
  // A string, or a tuple of them.
  std::vector<std::string> texts;
};

// An empty one for an index beyond the last.
const Argument& ArgumentAt(std::span<const Argument> arguments, size_t index);

// A count of elements. A number beyond int64 becomes the largest, so that it is refused later.
[[gnu::always_inline]] inline std::optional<int64_t> AsCount(JsonView value) {
  if (const std::optional<int64_t> count = value.AsInt()) return *count;
  if (value.AsDouble()) return std::numeric_limits<int64_t>::max();
  return std::nullopt;
}

// A quick test, true of every name for which DecodeLayer gives a layer.
bool IsLayerName(std::string_view name);

// Gives nothing for what is not communication, such as setting up a communicator. `record_name` is
// the collective's name where a record holds it apart from its inputs, or else empty.
std::optional<Layer> DecodeLayer(std::string_view name, std::string_view record_name,
                                 std::span<const Argument> inputs,
                                 std::span<const Argument> outputs);

// Files a record's rank input, which is a root, a peer or the process's own rank.
void SetRankInput(int64_t rank, Layer& record);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_DECODE_LAYER_H_
