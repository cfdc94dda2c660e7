#include "trace_schema/readers/pytorch/execution_trace/trace_node.h"

#include <algorithm>
#include <array>
#include <utility>

#include "trace_schema/readers/pytorch/calls/decode_layer.h"
#include "trace_schema/readers/pytorch/dialect.h"
#include "trace_schema/readers/pytorch/kineto/device_activity.h"
#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::pytorch {
namespace {

// PyTorch cuts a list of values after this many, without a sign.
constexpr size_t kLongestList = 4097;
// Ids count up from 1; this bound keeps arithmetic on them from overflowing.
constexpr int64_t kMaxNodeId = int64_t{1} << 60;

// A tensor is [tensor id, storage id, offset, elements, element bytes, device].
using TensorFields = std::array<JsonView, 6>;

[[gnu::always_inline]] inline TensorFields FieldsOf(JsonView value) {
  TensorFields fields;
  size_t count = 0;
  value.ForEachElement([&](JsonView field) {
    if (count < fields.size()) fields[count++] = field;
  });
  return fields;
}

Tensor NodeTensor(const TensorFields& fields) {
  return {.elements = AsCount(fields[3]).value_or(0),
          .element_bytes = fields[4].AsInt().value_or(0),
          .storage = fields[1].AsInt().value_or(0),
          .offset = fields[2].AsInt().value_or(0),
          .on_host = Equals(fields[5].AsString().value_or(""), "cpu")};
}

// Takes the next "Tensor(...)" off `types`, such as "GenericList[Tensor(float),Tensor(int)]".
std::string_view TakeTensorType(std::string_view& types) {
  constexpr std::string_view kOpening = "Tensor(";
  const size_t start = types.find(kOpening);
  if (start == std::string_view::npos) return {};
  types.remove_prefix(start + kOpening.size());
  return types.substr(0, types.find(')'));
}

// Makes `tensors` absent if one of them has no sizes, as with symbolic shapes.
void AppendTensors(JsonView value, std::string_view& types, Tensors& tensors) {
  if (!value[0].AsDouble()) {
    value.ForEachElement([&](JsonView item) { AppendTensors(item, types, tensors); });
    return;
  }
  const std::string_view type = TakeTensorType(types);
  if (!tensors || type.starts_with("nullptr")) return;
  Tensor tensor = NodeTensor(FieldsOf(value));
  tensor.type = DataTypeOf(type);
  if (tensor.element_bytes <= 0) {
    tensors.reset();
  } else {
    tensors->push_back(tensor);
  }
}

Argument NodeArgument(JsonView value, std::string_view type) {
  Argument argument{.integer = value.AsInt(), .flag = value.AsBool()};
  if (const auto text = value.AsString()) argument.texts.emplace_back(*text);
  if (!value.is_array()) return argument;
  const JsonView first = value[0];
  if (type.find("Tensor(") != std::string_view::npos || first.is_array() || !first.exists()) {
    argument.tensors.emplace();
    AppendTensors(value, type, argument.tensors);
    if (argument.tensors && argument.tensors->size() == kLongestList) argument.tensors.reset();
    if (first.exists()) return argument;
  }
  if (first.AsString()) {
    value.ForEachElement(
        [&](JsonView item) { argument.texts.emplace_back(item.AsString().value_or("")); });
  } else if (const std::optional<bool> flag = value[1].AsBool()) {
    argument.integer = first.AsInt();
    argument.flag = flag;
  } else {
    argument.is_integer_list = true;
    argument.integers.emplace();
    value.ForEachElement(
        [&](JsonView item) { argument.integers->push_back(AsCount(item).value_or(-1)); });
  }
  return argument;
}

std::vector<Argument> NodeArguments(JsonView values, JsonView types) {
  std::vector<std::string_view> type_names;
  types.ForEachElement([&](JsonView type) { type_names.push_back(type.AsString().value_or("")); });
  std::vector<Argument> arguments;
  values.ForEachElement([&](JsonView value) {
    const size_t index = arguments.size();
    arguments.push_back(NodeArgument(value, index < type_names.size() ? type_names[index] : ""));
  });
  return arguments;
}

// From schema 1.1.0 on, a record's attributes repeat some of its inputs, and are never cut.
void ReadRecordAttributes(const TraceNode& node, Layer& layer) {
  for (auto [key, splits] : {std::pair("in_split_size", &layer.input_splits),
                             std::pair("out_split_size", &layer.output_splits)}) {
    if (*splits && (*splits)->size() < kLongestList) continue;
    const std::optional<TextList> list = ParseTextList(node.Attribute(key).AsString().value_or(""));
    if (list && !list->shortened) *splits = list->values;
  }
  if (layer.group.name.empty())
    layer.group.name = node.Attribute("pg_name").AsString().value_or("");
  if (!layer.group.size) layer.group.size = node.Attribute("pg_size").AsInt();
  const auto has_entries = [](const auto& list) { return list && !list->empty(); };
  SettleRecord({.name = node.Attribute("collective_name").AsString().value_or(""),
                .type_name = node.Attribute("dtype").AsString().value_or(""),
                .input = AsCount(node.Attribute("in_msg_nelems")),
                .output = AsCount(node.Attribute("out_msg_nelems")),
                .lists_sizes = has_entries(layer.input_splits) || has_entries(layer.output_splits),
                .shows_description = true},
               layer);
}

[[gnu::always_inline]] inline JsonView AttributeOf(const TraceNode& node, std::string_view key) {
  if (!node.attributes.exists()) return node.whole.Find(key);
  for (const JsonView attribute : node.attributes.elements()) {
    const std::optional<std::string_view> name = attribute.Find("name").AsString();
    if (!name || !Equals(*name, key)) continue;
    if (const JsonView value = attribute.Find("value"); value.exists()) return value;
  }
  return {};
}

JsonView ValuesOf(JsonView side) { return side.is_object() ? side.Find("values") : side; }

}  // namespace

TraceNode::TraceNode(JsonView node) : whole(node) {
  JsonView start;
  JsonView duration;
  node.ForEachField([&](std::string_view key, JsonView value) {
    if (Equals(key, "id")) {
      id = value.AsInt();
    } else if (Equals(key, "name")) {
      name = value.AsString().value_or("");
    } else if (Equals(key, "ctrl_deps") || Equals(key, "parent")) {
      parent_id = value.AsInt();
    } else if (Equals(key, "inputs")) {
      inputs = ValuesOf(value);
    } else if (Equals(key, "outputs")) {
      outputs = ValuesOf(value);
    } else if (Equals(key, "attrs")) {
      attributes = value;
    } else if (Equals(key, "cat")) {
      category = value.AsString().value_or("");
    } else if (Equals(key, "ts")) {
      start = value;
    } else if (Equals(key, "dur") || Equals(key, "inclusive_dur")) {
      duration = value;
    }
  });
  if (id && (*id < 0 || *id > kMaxNodeId)) id.reset();
  // The linker leaves 0 on a node that it could not find in the profile.
  if (start.exists() && start.AsInt() != 0) time = SpanOf(start, duration);
}

JsonView TraceNode::Attribute(std::string_view key) const { return AttributeOf(*this, key); }

Place TraceNode::ToPlace(uint32_t name_hash) const {
  return {.id = *id,
          .thread = static_cast<int32_t>(AttributeOf(*this, "tid").AsInt().value_or(1)),
          .time = time,
          .record_function_id = AttributeOf(*this, "rf_id").AsInt().value_or(0),
          .name_hash = name_hash};
}

std::optional<Layer> TraceNode::ToLayer() const {
  const auto types = [&](std::string_view side, std::string_view flat_key) {
    return whole.Find(side).is_object() ? whole.Find(side).Find("types") : whole.Find(flat_key);
  };
  std::optional<Layer> layer =
      DecodeLayer(name, Attribute("collective_name").AsString().value_or(""),
                  NodeArguments(inputs, types("inputs", "input_types")),
                  NodeArguments(outputs, types("outputs", "output_types")));
  if (!layer) return layer;
  layer->place = ToPlace(NameHash(name));
  layer->parent_id = parent_id;
  if (layer->level == Level::kRecord) ReadRecordAttributes(*this, *layer);
  if (layer->level == Level::kWait) SettleRecord({}, *layer);
  if (layer->level == Level::kOperator) {
    // Leaves a list that may have been cut to the record.
    for (auto* splits : {&layer->input_splits, &layer->output_splits}) {
      if (*splits && (*splits)->size() == kLongestList) splits->reset();
    }
  }
  return layer;
}

void AppendRegions(JsonView values, std::vector<Region>& regions) {
  values.ForEachElement([&](JsonView value) {
    if (!value.is_array()) return;
    if (value[0].is_array()) {
      AppendRegions(value, regions);
    } else if (value.size() == std::tuple_size_v<TensorFields>) {
      const TensorFields fields = FieldsOf(value);
      if (fields.back().AsString()) regions.push_back(RegionOf(NodeTensor(fields)));
    }
  });
}

}  // namespace commreplay::pytorch
