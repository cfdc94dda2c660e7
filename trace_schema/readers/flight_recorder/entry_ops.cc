#include "trace_schema/readers/flight_recorder/entry_ops.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/pytorch/calls/layer.h"
#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::flight_recorder {
namespace {

using Tensors = std::vector<DumpedTensor>;

struct Buffer {
  DataType type = DataType::kUint8;
  Elements elements;
};

// The element size of a type that collectives do not know.
int64_t ForeignElementBytes(std::string_view type) {
  if (type == "ComplexDouble") return 16;
  if (type == "ComplexFloat") return 8;
  if (type == "ComplexHalf" || type == "QInt32") return 4;
  return type.ends_with("16") ? 2 : 1;
}

Buffer BufferOf(const DumpedTensor& tensor, Notes& notes) {
  if (const std::optional<DataType> type = pytorch::DataTypeOf(tensor.type)) {
    return {*type, Elements(tensor.elements)};
  }
  if (tensor.type.empty()) {
    AddNote(notes, NoteCode::kTypesAssumed,
            "The dump has no element types, so they are taken to be float32. Later releases of "
            "PyTorch record them.");
    return {DataType::kFloat32, Elements(tensor.elements)};
  }
  AddNote(notes, NoteCode::kTypeAsBytes,
          "Tensors of an element type that collectives do not know are replayed as bytes.");
  return {DataType::kUint8,
          Elements(pytorch::SaturatingProduct(tensor.elements, ForeignElementBytes(tensor.type)))};
}

// The list form has one tensor for each member, and so shows its splits.
Op AllToAllOf(const Entry& entry, Notes& notes) {
  Op op{.kind = Kind::kAllToAll};
  Splits splits;
  const auto add_up = [&](const Tensors& tensors, std::vector<Elements>& shares) {
    int64_t total = 0;
    for (const DumpedTensor& tensor : tensors) {
      const Buffer buffer = BufferOf(tensor, notes);
      op.type = buffer.type;
      shares.push_back(buffer.elements);
      total = pytorch::SaturatingSum(total, buffer.elements.value());
    }
    return Elements(total);
  };
  op.output = add_up(entry.outputs, splits.output);
  op.input = add_up(entry.inputs, splits.input);
  if (entry.inputs.size() > 1) op.splits = std::make_shared<const Splits>(std::move(splits));
  return op;
}

// The tensors that hold one member's share. The other side may be a temporary, or only on the
// root; linking works it out from the size of the group.
const Tensors& SharesOf(const Entry& entry, const EntryName& name) {
  // NCCL's scatter is recorded with its sides swapped.
  const bool in_outputs = name.kind == Kind::kScatter
                              ? name.fabric == Fabric::kHost
                              : name.kind == Kind::kReduceScatter ||
                                    (name.kind == Kind::kRecv && !entry.outputs.empty());
  return in_outputs ? entry.outputs : entry.inputs;
}

Op OpOf(const EntryName& name, Buffer share) {
  const KindInfo& info = Info(*name.kind);
  Op op{.kind = *name.kind, .type = share.type};
  if (info.input == Extent::kShare) op.input = share.elements;
  if (info.output == Extent::kShare) op.output = share.elements;
  op.in_place = info.input == info.output && !name.is_leg;
  if (info.has_partner()) op.root_or_peer = kUnknownPartner;
  if (info.direction == Direction::kWithPeer && name.peer && *name.peer >= 0 &&
      *name.peer < kMaxRanks) {
    op.root_or_peer = GroupRank(static_cast<int32_t>(*name.peer));
  }
  return op;
}

}  // namespace

EntryName ParseEntryName(std::string_view name) {
  EntryName parsed;
  if (name.starts_with("gloo:") || name.starts_with("mpi:")) parsed.fabric = Fabric::kHost;
  name.remove_prefix(name.find(':') + 1);
  const std::string_view word = name.substr(0, name.find(' '));
  parsed.ends_batch =
      word == "coalesced" || (word.ends_with("_coalesced") && absl::ascii_isupper(word.front()));
  if (parsed.ends_batch) return parsed;
  parsed.kind = pytorch::KindOf(word);
  parsed.is_leg = word.ends_with("_oop");
  const std::string_view ranks = name.substr(std::min(word.size() + 1, name.size()));
  const size_t arrow = std::min(ranks.find("->"), ranks.find("<-"));
  if (arrow != std::string_view::npos) {
    parsed.own_rank = pytorch::ParseInteger(ranks.substr(0, arrow));
    parsed.peer = pytorch::ParseInteger(ranks.substr(arrow + 2));
  }
  return parsed;
}

absl::StatusOr<Ops> OpsOf(const Entry& entry, const EntryName& name, Notes& notes) {
  if (name.kind == Kind::kBarrier) return Ops{Op{.kind = Kind::kBarrier}};
  const Tensors& shares = SharesOf(entry, name);
  if (shares.empty()) return InputError("{} has no sizes", Printable(entry.name));
  Ops ops;
  if (name.kind == Kind::kAllToAll) {
    ops.push_back(AllToAllOf(entry, notes));
  } else {
    for (const DumpedTensor& share : shares) ops.push_back(OpOf(name, BufferOf(share, notes)));
  }
  for (const Op& op : ops) CR_RETURN_IF_ERROR(ValidateSizes(op));
  return ops;
}

}  // namespace commreplay::flight_recorder
