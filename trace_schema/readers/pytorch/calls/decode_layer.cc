#include "trace_schema/readers/pytorch/calls/decode_layer.h"

#include <algorithm>
#include <limits>

#include "absl/strings/ascii.h"
#include "trace_schema/readers/pytorch/calls/capture_marks.h"
#include "trace_schema/readers/pytorch/calls/server_operators.h"
#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::pytorch {
namespace {

using Arguments = std::span<const Argument>;

constexpr std::string_view kRecordName = "record_param_comms";
constexpr std::string_view kOperatorPrefix = "c10d::";
constexpr std::string_view kFunctionalPrefix = "_c10d_functional::";
constexpr std::string_view kLegacyFunctionalPrefix = "c10d_functional::";

Layer NewLayer(Level level, std::string_view short_name, std::string_view full_name) {
  Layer layer{.level = level,
              .kind = KindOf(short_name),
              .is_leg = short_name.ends_with("_oop"),
              .is_batch = short_name == "batch_op_issue"};
  if (!layer.kind) layer.unknown_name = full_name;
  return layer;
}

std::optional<Fabric> AnnotationFabric(std::string_view name) {
  if (name.starts_with("nccl:") && !name.starts_with("nccl::")) return Fabric::kDevice;
  if (name.starts_with("gloo:") && !name.starts_with("gloo::")) return Fabric::kHost;
  if (name.starts_with("mpi:") && !name.starts_with("mpi::")) return Fabric::kHost;
  return std::nullopt;
}

// Releases have added arguments to these operators, but only after the ones read by position here.
std::optional<Layer> DecodeOperator(std::string_view name, Arguments inputs) {
  const std::string_view short_name = name.substr(kOperatorPrefix.size());
  if (short_name == "check_for_nan") return std::nullopt;
  Layer layer = NewLayer(Level::kOperator, short_name, name);
  if (!layer.kind) return layer;
  const auto flag =
      std::ranges::find_if(inputs, [](const Argument& a) { return a.flag.has_value(); });
  if (flag != inputs.end()) layer.asynchronous = flag->flag;
  const KindInfo& info = Info(*layer.kind);
  if (layer.kind == Kind::kBarrier) {
    if (short_name.starts_with("monitored")) {
      layer.asynchronous = false;
      layer.fabric = Fabric::kHost;
    }
  } else if (info.direction == Direction::kWithPeer) {
    (layer.kind == Kind::kSend ? layer.inputs : layer.outputs) = ArgumentAt(inputs, 0).tensors;
    const bool any_source = short_name.starts_with("recv_any");
    if (!any_source) layer.partner = ArgumentAt(inputs, 2).integer;
    layer.tag = ArgumentAt(inputs, any_source ? 2 : 3).integer;
  } else if (info.input == Extent::kShare && info.output == Extent::kShare) {
    layer.inputs = layer.outputs = ArgumentAt(inputs, 0).tensors;
    if (info.rooted()) layer.partner = ArgumentAt(inputs, info.reduces ? 3 : 2).integer;
  } else {
    layer.outputs = ArgumentAt(inputs, 0).tensors;
    layer.inputs = ArgumentAt(inputs, 1).tensors;
    if (info.rooted()) layer.partner = ArgumentAt(inputs, 3).integer;
    if (short_name.starts_with("alltoall_base")) {
      layer.output_splits = ArgumentAt(inputs, 3).integers;
      layer.input_splits = ArgumentAt(inputs, 4).integers;
    }
  }
  return layer;
}

std::optional<Layer> DecodeFunctional(std::string_view name, Arguments inputs, Arguments outputs) {
  const std::string_view short_name = name.substr(name.find("::") + 2);
  // The sends and receives of a batch are recorded again by the layers inside.
  if (short_name.starts_with("_") || short_name == "batch_p2p_ops") return std::nullopt;
  if (short_name.starts_with("wait_tensor")) {
    return Layer{.level = Level::kTensorWait, .inputs = ArgumentAt(inputs, 0).tensors};
  }
  Layer layer = NewLayer(Level::kFunctional, short_name, name);
  if (!layer.kind) return layer;
  (layer.kind == Kind::kRecv ? layer.outputs : layer.inputs) = ArgumentAt(inputs, 0).tensors;
  if (!layer.outputs && layer.kind != Kind::kSend) layer.outputs = ArgumentAt(outputs, 0).tensors;
  const KindInfo& info = Info(*layer.kind);
  size_t next = 1;
  if (info.has_partner()) layer.partner = ArgumentAt(inputs, next++).integer;
  if (info.reduces) {
    const Argument& reduce_op = ArgumentAt(inputs, next++);
    if (!reduce_op.texts.empty()) layer.reduce_op = ReduceOpOf(reduce_op.texts.front());
  }
  if (info.direction == Direction::kWithPeer) layer.tag = ArgumentAt(inputs, next++).integer;
  if (layer.kind == Kind::kAllToAll) {
    layer.output_splits = ArgumentAt(inputs, next++).integers;
    layer.input_splits = ArgumentAt(inputs, next++).integers;
  }
  if (name.starts_with(kLegacyFunctionalPrefix)) {
    layer.group.size = ArgumentAt(inputs, inputs.size() - 1).integer;
    return layer;
  }
  if (layer.kind == Kind::kAllGather || layer.kind == Kind::kReduceScatter) {
    layer.group.size = ArgumentAt(inputs, next++).integer;
  }
  const Argument& group = ArgumentAt(inputs, next);
  if (!group.texts.empty() && group.texts.front() != "<Object>") layer.group.name = group.texts[0];
  return layer;
}

// Reads "0->1" or "0<-1": this rank, then its peer.
void DecodePeers(std::string_view text, Layer& layer) {
  const size_t arrow = std::min(text.find("->"), text.find("<-"));
  if (arrow == std::string_view::npos) return;
  layer.group.own_rank = ParseInteger(text.substr(0, arrow));
  layer.partner = ParseInteger(text.substr(arrow + 2));
}

Layer DecodeAnnotation(std::string_view name, Fabric fabric, Arguments inputs) {
  const std::string_view text = name.substr(name.find(':') + 1);
  const std::string_view short_name = text.substr(0, text.find(' '));
  if (short_name == "coalesced" ||
      (short_name.ends_with("_coalesced") && absl::ascii_isupper(short_name.front()))) {
    return Layer{.level = Level::kBatchEnd};
  }
  Layer layer = NewLayer(Level::kAnnotation, short_name, name);
  layer.fabric = fabric;
  if (short_name.size() < text.size()) DecodePeers(text.substr(short_name.size() + 1), layer);
  std::vector<Tensor> tensors;
  for (const Argument& input : inputs) {
    if (input.tensors) tensors.insert(tensors.end(), input.tensors->begin(), input.tensors->end());
  }
  if (tensors.empty()) return layer;
  const bool lists_output =
      layer.kind == Kind::kRecv || (layer.kind == Kind::kScatter && fabric == Fabric::kDevice);
  (lists_output ? layer.outputs : layer.inputs) = std::move(tensors);
  return layer;
}

// In every layout a record's name follows sequence, group and rank, and precedes two lists.
std::optional<size_t> FindRecordName(Arguments inputs) {
  for (size_t i = 3; i + 2 < inputs.size(); ++i) {
    if (!inputs[i].is_integer_list && inputs[i + 1].is_integer_list &&
        inputs[i + 2].is_integer_list) {
      return i;
    }
  }
  return std::nullopt;
}

void DecodeRecordInputs(Arguments inputs, size_t name_index, Layer& layer) {
  if (name_index > 3) layer.inputs = inputs.front().tensors;
  layer.sequence = inputs[name_index - 3].integer;
  layer.counts_point_to_point = inputs[name_index - 3].flag;
  const Argument& group = inputs[name_index - 2];
  layer.group.handle = group.integer;
  if (!group.texts.empty()) layer.group.name = group.texts[0];
  if (group.texts.size() > 1) layer.group.description = group.texts[1];
  layer.input_splits = inputs[name_index + 1].integers;
  layer.output_splits = inputs[name_index + 2].integers;

  const Arguments tail = inputs.subspan(name_index + 3);
  const bool has_stride = tail.size() >= 3;
  layer.group.size = ArgumentAt(tail, has_stride ? 2 : 0).integer;
  if (has_stride) {
    layer.group.start = tail[0].integer;
    layer.group.stride = tail[1].integer;
    layer.asynchronous = ArgumentAt(tail, 3).flag;
  }
  // In the layouts without a stride, a rooted call may hold either its root or its own rank.
  const bool ambiguous = !has_stride && layer.kind && Info(*layer.kind).rooted();
  const std::optional<int64_t> rank = inputs[name_index - 1].integer;
  if (rank && !ambiguous) SetRankInput(*rank, layer);
}

std::optional<Layer> DecodeRecord(std::string_view name, Arguments inputs, Arguments outputs) {
  const std::optional<size_t> name_index = FindRecordName(inputs);
  if (name_index && !inputs[*name_index].texts.empty()) name = inputs[*name_index].texts.front();
  if (name == "init" || name == "broadcastUniqueNCCLID" || name == "allgatherUniqueNCCLIDs") {
    return std::nullopt;
  }
  Layer layer =
      name == "wait" ? Layer{.level = Level::kWait} : NewLayer(Level::kRecord, name, name);
  layer.fabric = Fabric::kDevice;
  layer.inputs = ArgumentAt(inputs, 0).tensors;
  layer.outputs = ArgumentAt(outputs, 0).tensors;
  if (name_index) DecodeRecordInputs(inputs, *name_index, layer);
  return layer;
}

std::optional<Layer> DecodeByName(std::string_view name, std::string_view record_name,
                                  Arguments inputs, Arguments outputs) {
  if (name.starts_with(kMarkPrefix)) return DecodeMark(name);
  if (name == kRecordName) return DecodeRecord(record_name, inputs, outputs);
  if (name.starts_with(kOperatorPrefix)) return DecodeOperator(name, inputs);
  if (const std::optional<Fabric> fabric = AnnotationFabric(name)) {
    return DecodeAnnotation(name, *fabric, inputs);
  }
  if (IsServerOperator(name)) return DecodeServerOperator(name, inputs);
  return DecodeFunctional(name, inputs, outputs);
}

}  // namespace

const Argument& ArgumentAt(Arguments arguments, size_t index) {
  static const Argument missing;
  return index < arguments.size() ? arguments[index] : missing;
}

bool IsLayerName(std::string_view name) {
  return name == kRecordName || name.starts_with(kOperatorPrefix) ||
         name.starts_with(kFunctionalPrefix) || name.starts_with(kLegacyFunctionalPrefix) ||
         name.starts_with(kMarkPrefix) || AnnotationFabric(name) || IsServerOperator(name);
}

std::optional<Layer> DecodeLayer(std::string_view name, std::string_view record_name,
                                 Arguments inputs, Arguments outputs) {
  if (!IsLayerName(name)) return std::nullopt;
  std::optional<Layer> layer = DecodeByName(name, record_name, inputs, outputs);
  if (layer) layer->has_arguments = !inputs.empty();
  return layer;
}

void SetRankInput(int64_t rank, Layer& record) {
  if (record.level == Level::kWait || record.is_leg || record.is_batch) {
    record.group.own_rank = rank;
  } else if (record.kind) {
    (!Info(*record.kind).has_partner() ? record.group.own_rank : record.partner) = rank;
  }
}

}  // namespace commreplay::pytorch
