#include "trace_schema/readers/pytorch/kineto/kineto.h"

#include <string>
#include <utility>
#include <vector>

#include "trace_schema/readers/pytorch/calls/decode_layer.h"
#include "trace_schema/readers/pytorch/dialect.h"
#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::pytorch {
namespace {

std::vector<JsonView> ElementsOf(JsonView array) {
  std::vector<JsonView> elements;
  array.ForEachElement([&](JsonView element) { elements.push_back(element); });
  return elements;
}

Tensor TensorOf(JsonView dimensions, std::optional<DataType> type) {
  Tensor tensor{.elements = 1, .type = type};
  dimensions.ForEachElement([&](JsonView length) {
    tensor.elements = SaturatingProduct(tensor.elements, AsCount(length).value_or(-1));
  });
  return tensor;
}

// `text` is the argument's entry in "Concrete Inputs".
Argument ArgumentOf(std::string_view type, JsonView dimensions, std::string_view text) {
  Argument argument;
  if (type == "Scalar") {
    argument.integer = ParseInteger(text);
    if (text == "True" || text == "False") argument.flag = text == "True";
  } else if (type == "ScalarList") {
    argument.is_integer_list = true;
    std::optional<TextList> list = ParseTextList(text);
    if (list && !list->shortened) argument.integers = std::move(list->values);
  } else if (type == "TensorList") {
    // Old releases, and lists of over 30 tensors, have no dimensions.
    if (dimensions.size() > 0) argument.tensors.emplace();
    dimensions.ForEachElement(
        [&](JsonView one) { argument.tensors->push_back(TensorOf(one, {})); });
  } else if (const std::optional<DataType> data_type = DataTypeOf(type);
             data_type && dimensions.is_array()) {
    argument.tensors = {TensorOf(dimensions, data_type)};
  } else if (!text.empty()) {
    argument.texts.emplace_back(text);
  }
  return argument;
}

std::vector<Argument> ArgumentsOf(JsonView args) {
  const std::vector<JsonView> types = ElementsOf(args.Find("Input type"));
  std::vector<JsonView> dimensions =
      ElementsOf(args.Find(args.Find("Input dims").exists() ? "Input dims" : "Input Dims"));
  std::vector<JsonView> texts = ElementsOf(args.Find("Concrete Inputs"));
  dimensions.resize(types.size());
  texts.resize(types.size());
  std::vector<Argument> arguments;
  for (size_t i = 0; i < types.size(); ++i) {
    arguments.push_back(ArgumentOf(types[i].AsString().value_or(""), dimensions[i],
                                   texts[i].AsString().value_or("")));
  }
  return arguments;
}

std::optional<TextList> ListOf(JsonView value) {
  if (!value.is_array()) return ParseTextList(value.AsString().value_or(""));
  TextList list;
  value.ForEachElement([&](JsonView item) { list.values.push_back(AsCount(item).value_or(-1)); });
  return list;
}

// The annotations of a graph's kernels hold numbers as text.
std::optional<int64_t> NumberOf(JsonView value) {
  return value.AsString() ? ParseInteger(*value.AsString()) : AsCount(value);
}

void SetIfPresent(JsonView value, std::optional<int64_t>& field) {
  if (const std::optional<int64_t> number = NumberOf(value)) field = number;
}

void ReadGroup(JsonView args, GroupHint& group) {
  const JsonView name = args.Find("Process Group Name");
  group.name =
      name.AsInt() ? std::to_string(*name.AsInt()) : std::string(name.AsString().value_or(""));
  group.description = args.Find("Process Group Description").AsString().value_or("");
  SetIfPresent(args.Find("Process Group ID"), group.handle);
  SetIfPresent(args.Find("Group size"), group.size);
  SetIfPresent(args.Find("Global rank start"), group.start);
  SetIfPresent(args.Find("Global rank stride"), group.stride);
  std::optional<TextList> ranks = ListOf(args.Find("Process Group Ranks"));
  if (!ranks || group.start.value_or(-1) >= 0) return;
  if (!ranks->shortened) {
    group.members = std::move(ranks->values);
  } else if (ranks->values.size() > 1 && ranks->values[0] >= 0 && ranks->values[1] >= 0) {
    // PyTorch made this list from a start and a stride.
    group.start = ranks->values[0];
    group.stride = ranks->values[1] - ranks->values[0];
  }
}

void ReadRecordArgs(JsonView args, std::string_view record_name, Layer& layer) {
  ReadGroup(args, layer.group);
  if (const std::optional<int64_t> rank = NumberOf(args.Find("Rank"))) SetRankInput(*rank, layer);
  if (const std::optional<int64_t> sequence = NumberOf(args.Find("Seq"))) {
    layer.sequence = sequence;
    if (layer.kind) layer.counts_point_to_point = IsPointToPoint(*layer.kind);
  }
  if (layer.kind == Kind::kSend) SetIfPresent(args.Find("Dst Rank"), layer.global_partner);
  if (layer.kind == Kind::kRecv) SetIfPresent(args.Find("Src Rank"), layer.global_partner);
  const JsonView asynchronous = args.Find("Is asynchronized op");
  if (asynchronous.AsBool()) layer.asynchronous = asynchronous.AsBool();
  if (asynchronous.AsInt()) layer.asynchronous = asynchronous.AsInt() != 0;
  RecordFacts facts{.name = record_name,
                    .type_name = args.Find("dtype").AsString().value_or(""),
                    .input = NumberOf(args.Find("In msg nelems")),
                    .output = NumberOf(args.Find("Out msg nelems"))};
  for (auto [key, splits] : {std::pair("In split size", &layer.input_splits),
                             std::pair("Out split size", &layer.output_splits)}) {
    std::optional<TextList> list = ListOf(args.Find(key));
    if (!list) continue;
    facts.lists_sizes |= !list->values.empty();
    if (!list->shortened) *splits = std::move(list->values);
  }
  SettleRecord(facts, layer);
}

}  // namespace

std::optional<Layer> KinetoLayer(std::string_view name, JsonView args) {
  const std::string_view record_name = args.Find("Collective name").AsString().value_or("");
  std::optional<Layer> layer = DecodeLayer(name, record_name, ArgumentsOf(args), {});
  if (!layer) return layer;
  layer->external_id = args.Find("External id").AsInt();
  if (layer->level == Level::kRecord || layer->level == Level::kWait) {
    ReadRecordArgs(args, record_name, *layer);
  }
  return layer;
}

std::optional<Layer> KernelAnnotation(JsonView args) {
  // The profiler copies a record to its kernels too, but with numbers and the lists of splits.
  const bool is_copy =
      !args.Find("In msg nelems").AsString() && args.Find("In split size").exists();
  if (is_copy || !args.Find("Collective name").exists()) return std::nullopt;
  std::optional<Layer> layer = KinetoLayer("record_param_comms", args);
  if (!layer || !layer->kind) return std::nullopt;
  if (!Info(*layer->kind).rooted()) return layer;
  // Its "Rank" is never the root, but only the root has all the shares.
  layer->group.own_rank = std::exchange(layer->partner, {});
  for (auto [key, side] :
       {std::pair("In msg nelems", &layer->inputs), std::pair("Out msg nelems", &layer->outputs)}) {
    if (const std::optional<int64_t> total = NumberOf(args.Find(key)); total > 0) {
      *side = {Tensor{*total, layer->type}};
    }
  }
  return layer;
}

}  // namespace commreplay::pytorch
