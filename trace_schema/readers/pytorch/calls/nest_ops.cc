#include "trace_schema/readers/pytorch/calls/nest_ops.h"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay::pytorch {
namespace {

using Side = std::vector<Tensor>;

// An operation whose sizes have not been checked.
struct Draft {
  Op op;
  Splits splits;
};

// A record that makes no sense to us may make sense to the release that wrote it.
absl::Status UnknownLayout(const std::string& finding) {
  return InputError(
      "{}. This release does not know such a layout of a record; report it with the release of "
      "PyTorch, and meanwhile try another of the recordings in docs/recording.md",
      finding);
}

uint8_t Misalignment(const Tensor& tensor) {
  // Allocators align storages, and unsigned wrapping keeps the low byte right.
  return static_cast<uint8_t>(static_cast<uint64_t>(tensor.offset) *
                              static_cast<uint64_t>(tensor.element_bytes));
}

bool Contains(const Tensor& whole, const Tensor& share) {
  return whole.storage != 0 && whole.storage == share.storage && share.offset >= whole.offset &&
         SaturatingSum(share.offset, share.elements) <= SaturatingSum(whole.offset, whole.elements);
}

std::vector<Elements> SizesOf(const Side& tensors) {
  std::vector<Elements> sizes;
  for (const Tensor& tensor : tensors) sizes.emplace_back(tensor.elements);
  return sizes;
}

std::optional<DataType> TypeOf(const Nest& nest) {
  if (nest.nccl2_record() && nest.nccl2_record()->type) return nest.nccl2_record()->type;
  for (const Layer* layer : nest.Witnesses()) {
    for (const Tensors* side : {&layer->inputs, &layer->outputs}) {
      if (*side && !(*side)->empty() && (*side)->front().type) return (*side)->front().type;
    }
    if (layer->type) return layer->type;
  }
  // Gloo's all_reduce shows the type of the reduce_scatter that it carries out.
  const Layer* annotation = nest.at(Level::kAnnotation);
  return annotation && annotation->inputs ? annotation->inputs->front().type : std::nullopt;
}

// One side with a type on every tensor; absent if its size in bytes cannot be told.
Tensors Typed(Tensors side, std::optional<DataType> fallback, Notes& notes) {
  if (!side) return side;
  for (Tensor& tensor : *side) {
    if (tensor.type) continue;
    if (tensor.element_bytes > 0) {
      tensor.elements = SaturatingProduct(tensor.elements, tensor.element_bytes);
      tensor.offset = SaturatingProduct(tensor.offset, tensor.element_bytes);
      tensor.element_bytes = 1;
      tensor.type = DataType::kUint8;
      AddNote(notes, NoteCode::kTypeAsBytes,
              "Tensors of a type that collectives do not know are replayed as bytes.");
    } else if (fallback) {
      tensor.type = fallback;
    } else {
      return std::nullopt;
    }
  }
  return side;
}

// A profile's record gives only the type of a batch's first tensor.
Tensors BatchMemberOf(const Nest& nest, Notes& notes) {
  const auto [kind, index] = *nest.batch_slot();
  const auto side = kind == Kind::kSend ? &Layer::inputs : &Layer::outputs;
  const Layer& record = *nest.at(Level::kRecord);
  const Layer* op = nest.at(Level::kOperator);
  Tensors member = index ? Side{(*(record.*side))[*index]} : op ? op->*side : std::nullopt;
  if (!member || member->empty() || member->front().type || member->front().element_bytes > 0) {
    return member;
  }
  std::optional<DataType>& type = member->front().type;
  const Layer* annotation = nest.at(Level::kAnnotation);
  if (nest.mark()) type = nest.mark()->type;
  if (kind == Kind::kSend && annotation && annotation->inputs && index &&
      *index < annotation->inputs->size()) {
    type = (*annotation->inputs)[*index].type;
  }
  const bool is_first =
      index == 0 && (kind == Kind::kSend || (record.inputs && record.inputs->empty()));
  if (!type && !is_first) {
    AddNote(
        notes, NoteCode::kBatchTypesAssumed,
        "The profile gives one type for a whole batch of sends and receives. A message has that "
        "type, unless its other end shows another.");
  }
  if (!type) type = record.type;
  return member;
}

// The inputs and the outputs. NCCL2's record has those of one operation, where an operator may have
// those of several.
std::pair<Tensors, Tensors> SidesOf(const Nest& nest, Notes& notes) {
  if (nest.batch_slot()) return {BatchMemberOf(nest, notes), std::nullopt};
  if (const Layer* record = nest.nccl2_record(); record && (record->inputs || record->outputs)) {
    return {record->inputs, record->outputs};
  }
  return {nest.First(&Layer::inputs), nest.First(&Layer::outputs)};
}

// An all_to_all's splits: empty if they are even, and absent if no layer shows them. A profile
// writes a list that is too long as an empty one.
std::optional<std::vector<int64_t>> SplitsOf(const Nest& nest,
                                             std::optional<std::vector<int64_t>> Layer::* side) {
  const Layer* record = nest.nccl2_record();
  if (!record || !record->is_uneven) return nest.First(side);
  const auto has_entries = [](const auto& splits) { return splits && !splits->empty(); };
  for (const Layer* layer : nest.Witnesses()) {
    if (has_entries(layer->input_splits) || has_entries(layer->output_splits)) {
      return (layer->*side).value_or(std::vector<int64_t>());
    }
  }
  return std::nullopt;
}

GroupRank PartnerOf(const Nest& nest, const RecordedGroup& group) {
  if (const std::optional<int64_t> partner = nest.First(&Layer::partner)) {
    if (*partner < 0) return kUnknownPartner;
    return GroupRank(static_cast<int32_t>(std::min<int64_t>(*partner, kMaxRanks)));
  }
  const std::optional<int64_t> global = nest.First(&Layer::global_partner);
  if (!global || *global < 0 || *global >= kMaxRanks) return kUnknownPartner;
  return group.members.Find(GlobalRank(static_cast<int32_t>(*global))).value_or(kUnknownPartner);
}

// Everything but the sizes and the type.
Op BareOp(const Nest& nest, const RecordedGroup& group) {
  Op op{.kind = *nest.kind()};
  if (const std::optional<ReduceOp> reduce_op = nest.First(&Layer::reduce_op)) {
    op.reduce_op = *reduce_op;
    op.reduce_op_assumed = false;
  }
  const Layer* record = nest.at(Level::kRecord);
  op.per_member = record && record->kind == op.kind && record->per_member;
  if (Info(op.kind).has_partner()) op.root_or_peer = PartnerOf(nest, group);
  if (group.fabric == Fabric::kHost)
    op.tag = static_cast<int32_t>(nest.First(&Layer::tag).value_or(0));
  return op;
}

// For the kinds that have one buffer.
std::vector<Draft> DraftPerTensor(const Op& bare, const Side& tensors) {
  std::vector<Draft> drafts;
  for (const Tensor& tensor : tensors) {
    Op op = bare;
    op.type = *tensor.type;
    op.in_place = !IsPointToPoint(op.kind);
    if (op.kind != Kind::kRecv) {
      op.input = Elements(tensor.elements);
      op.input_misalignment = Misalignment(tensor);
    }
    if (op.kind != Kind::kSend) {
      op.output = Elements(tensor.elements);
      op.output_misalignment = Misalignment(tensor);
    }
    drafts.push_back({std::move(op)});
  }
  return drafts;
}

// Drafts as if for a gather, with the share as input. `whole` is one tensor, a list with one for
// each member, or empty if it is unknown or this rank has none.
Draft DraftGather(const Op& bare, const Tensor* share, std::span<const Tensor> whole,
                  const RecordedGroup& group) {
  Draft draft{bare};
  Op& op = draft.op;
  op.type = share ? *share->type : *whole.front().type;
  const Side whole_side(whole.begin(), whole.end());
  op.output = Elements(TotalElements(whole_side));
  if (share) {
    op.input = Elements(share->elements);
    op.input_misalignment = Misalignment(*share);
  } else if (group.size) {
    op.input = op.output / *group.size;
  }
  const bool rooted = Info(op.kind).rooted();
  if (whole.size() == 1) {
    op.output_misalignment = Misalignment(whole.front());
    op.in_place = share && Contains(whole.front(), *share);
  } else if (whole.size() > 1 && share && !rooted) {
    draft.splits.output = SizesOf(whole_side);
  }
  const bool role_known = group.own_rank && op.root_or_peer != kUnknownPartner;
  if (rooted && role_known && op.root_or_peer != *group.own_rank) {
    op.output = Elements(0);
    op.in_place = false;
  } else if (whole.empty() && group.size && (!rooted || role_known)) {
    op.output = Elements(SaturatingProduct(op.input.value(), *group.size));
  }
  return draft;
}

std::vector<Draft> DraftShares(const Op& bare, const Side& shares, const Side& whole,
                               const RecordedGroup& group) {
  std::vector<Draft> drafts;
  if (shares.size() <= 1) {
    drafts.push_back(DraftGather(bare, shares.empty() ? nullptr : &shares.front(), whole, group));
  }
  for (size_t i = 0; shares.size() > 1 && i < shares.size(); ++i) {
    const bool paired = whole.size() == shares.size();
    drafts.push_back(
        DraftGather(bare, &shares[i], std::span(whole).subspan(paired ? i : 0, paired), group));
  }
  if (Info(bare.kind).gathers()) return drafts;
  for (Draft& draft : drafts) {
    std::swap(draft.op.input, draft.op.output);
    std::swap(draft.op.input_misalignment, draft.op.output_misalignment);
    std::swap(draft.splits.input, draft.splits.output);
  }
  return drafts;
}

// Splits count rows of the first dimension, whose width follows from the side's total.
absl::StatusOr<std::vector<Elements>> SplitsInElements(
    const Side& side, const std::optional<std::vector<int64_t>>& rows) {
  if (side.size() > 1) return SizesOf(side);
  std::vector<Elements> splits;
  if (side.empty() || !rows || rows->empty()) return splits;
  int64_t row_count = 0;
  for (const int64_t count : *rows) row_count = SaturatingSum(row_count, count);
  const int64_t total = side.front().elements;
  if (row_count < 0 || (row_count == 0 ? total != 0 : total % row_count != 0)) {
    return UnknownLayout(fmt::format(
        "the splits of all_to_all add up to {} rows, which do not divide its {} elements",
        row_count, total));
  }
  for (const int64_t count : *rows) {
    splits.emplace_back(row_count == 0 ? 0 : count * (total / row_count));
  }
  return splits;
}

absl::StatusOr<Draft> DraftAllToAll(const Op& bare, const Nest& nest, const Side& inputs,
                                    const Side& outputs) {
  Draft draft{bare};
  Op& op = draft.op;
  op.type = *(inputs.empty() ? outputs : inputs).front().type;
  op.input = Elements(TotalElements(inputs));
  op.output = Elements(TotalElements(outputs));
  if (inputs.size() == 1) op.input_misalignment = Misalignment(inputs.front());
  if (outputs.size() == 1) op.output_misalignment = Misalignment(outputs.front());
  CR_ASSIGN_OR_RETURN(draft.splits.input,
                      SplitsInElements(inputs, SplitsOf(nest, &Layer::input_splits)));
  CR_ASSIGN_OR_RETURN(draft.splits.output,
                      SplitsInElements(outputs, SplitsOf(nest, &Layer::output_splits)));
  return draft;
}

bool SplitsRecorded(const Nest& nest, const Side& inputs, const Side& outputs) {
  return (inputs.size() > 1 || SplitsOf(nest, &Layer::input_splits)) && !outputs.empty() &&
         (outputs.size() > 1 || SplitsOf(nest, &Layer::output_splits));
}

// A profile does not show the shares of an uneven all_gather or reduce_scatter, but a mark does.
void TakeMarkedShares(const Layer& mark, Kind kind, DataType type, Side& inputs, Side& outputs) {
  if (kind != Kind::kAllGather && kind != Kind::kReduceScatter) return;
  const bool gathers = kind == Kind::kAllGather;
  const std::optional<std::vector<int64_t>>& shares =
      gathers ? mark.output_splits : mark.input_splits;
  Side& whole = gathers ? outputs : inputs;
  const int64_t own = mark.group.own_rank.value_or(-1);
  if (!shares || whole.size() == shares->size() || own < 0 || own >= std::ssize(*shares)) return;
  whole.clear();
  for (const int64_t share : *shares) whole.push_back({.elements = share, .type = type});
  (gathers ? inputs : outputs).assign(1, whole[own]);
}

// For a call of one operation. The classic back end gives an uneven all_gather or reduce_scatter
// legs. NCCL2 and a graph's annotations give its true total.
bool HidesUnevenShares(const Nest& nest, const RecordedCall& call, const RecordedGroup& group) {
  const Op& op = call.ops.front();
  if (op.splits || (op.kind != Kind::kAllGather && op.kind != Kind::kReduceScatter)) return false;
  const Layer* annotation = nest.at(Level::kAnnotation);
  if (annotation && annotation->is_leg) return true;
  const auto [share, all] = std::minmax(op.input, op.output);
  return (nest.nccl2_record() || call.in_graph) && group.size && share * *group.size != all;
}

size_t HashOf(const Splits& splits) {
  size_t hash = splits.input.size();
  for (const auto* side : {&splits.input, &splits.output}) {
    for (const Elements share : *side) hash = hash * 1000003 + static_cast<size_t>(share.value());
  }
  return hash;
}

}  // namespace

std::optional<int64_t> EvidentGroupSize(const Nest& nest) {
  const Kind kind = *nest.kind();
  const Tensors& inputs = nest.First(&Layer::inputs);
  const Tensors& outputs = nest.First(&Layer::outputs);
  if (kind == Kind::kAllToAll) {
    for (const auto field : {&Layer::input_splits, &Layer::output_splits}) {
      if (nest.First(field) && !nest.First(field)->empty()) return nest.First(field)->size();
    }
    if (inputs && inputs->size() > 1) return inputs->size();
  }
  if ((!Info(kind).gathers() && !Info(kind).scatters()) || !inputs || !outputs) return std::nullopt;
  const Side& shares = Info(kind).gathers() ? *inputs : *outputs;
  const Side& whole = Info(kind).gathers() ? *outputs : *inputs;
  if (shares.size() == 1 && whole.size() > 1) return whole.size();
  const int64_t share = TotalElements(shares);
  const int64_t total = TotalElements(whole);
  if (share <= 0 || total <= 0 || total % share != 0 || total / share > kMaxRanks)
    return std::nullopt;
  return total / share;
}

GroupHint HintOf(const FoldedCall& call) {
  const Nest& nest = call.nests.front();
  const Layer* record = nest.at(Level::kRecord);
  GroupHint hint = record ? record->group : GroupHint();
  for (const Layer* layer : nest.Witnesses()) {
    if (hint.name.empty()) hint.name = layer->group.name;
    if (!hint.size) hint.size = layer->group.size;
    if (!hint.own_rank) hint.own_rank = layer->group.own_rank;
  }
  if (!hint.size) hint.size = EvidentGroupSize(nest);
  if (call.is_through_binding()) hint.description = nest.innermost().group.description;
  return hint;
}

absl::Status OpBuilder::Append(const Nest& nest, const RecordedGroup& group, RecordedCall& call) {
  Op bare = BareOp(nest, group);
  if (bare.kind == Kind::kBarrier) return Finish(bare, {}, group, call);
  if (nest.batch_slot() && bare.root_or_peer == kUnknownPartner) {
    AddNote(
        notes_,
        nest.at(Level::kOperator) ? NoteCode::kBatchPeersMissing : NoteCode::kBatchOperatorsMissing,
        "The trace lacks the peers of batches of sends and receives, so they are known only in "
        "a group of two.");
  }
  const std::optional<DataType> type = TypeOf(nest);
  auto sides = SidesOf(nest, notes_);
  Side inputs = Typed(std::move(sides.first), type, notes_).value_or(Side());
  Side outputs = Typed(std::move(sides.second), type, notes_).value_or(Side());
  if (nest.mark() && type) TakeMarkedShares(*nest.mark(), bare.kind, *type, inputs, outputs);

  std::vector<Draft> drafts;
  if (inputs.empty() && outputs.empty()) {
    bare.size_unknown = true;
    drafts.push_back({bare});
    if (std::ranges::any_of(nest.Witnesses(), &Layer::has_arguments)) {
      AddNote(notes_, NoteCode::kShapesIncomplete,
              "The trace records shapes, but lacks the size or the type of some calls.");
    }
  } else if (bare.kind == Kind::kAllToAll) {
    CR_ASSIGN_OR_RETURN(drafts.emplace_back(), DraftAllToAll(bare, nest, inputs, outputs));
    call.splits_unrecorded = !SplitsRecorded(nest, inputs, outputs);
  } else if (Info(bare.kind).gathers()) {
    drafts = DraftShares(bare, inputs, outputs, group);
  } else if (Info(bare.kind).scatters()) {
    drafts = DraftShares(bare, outputs, inputs, group);
  } else {
    const bool in_outputs = inputs.empty() || (bare.kind == Kind::kRecv && !outputs.empty());
    drafts = DraftPerTensor(bare, in_outputs ? outputs : inputs);
    // A server's all-reduce returns a new tensor, unless it lists its input as its output.
    if (nest.innermost().is_server_operator) drafts.front().op.in_place = !outputs.empty();
  }
  for (Draft& draft : drafts) {
    CR_RETURN_IF_ERROR(Finish(std::move(draft.op), std::move(draft.splits), group, call));
  }
  // Linking finds the shares.
  call.splits_unrecorded |= call.ops.size() == 1 && HidesUnevenShares(nest, call, group);
  return absl::OkStatus();
}

absl::Status OpBuilder::Finish(Op op, Splits splits, const RecordedGroup& group,
                               RecordedCall& call) {
  const int32_t size = group.size.value_or(kMaxRanks);
  if (op.root_or_peer.value() >= size) {
    return UnknownLayout(
        fmt::format("{} names rank {} of a group of {}", Name(op.kind), op.root_or_peer, size));
  }
  for (std::vector<Elements>* side : {&splits.input, &splits.output}) {
    if (group.size && !side->empty() && side->size() != *group.size) {
      return UnknownLayout(
          fmt::format("{} has {} splits for a group of {}", Name(op.kind), side->size(), size));
    }
    if (std::ranges::adjacent_find(*side, std::not_equal_to()) == side->end()) side->clear();
  }
  if (!splits.input.empty() || !splits.output.empty()) {
    std::shared_ptr<const Splits>& known = known_splits_[HashOf(splits)];
    if (!known || *known != splits) known = std::make_shared<const Splits>(std::move(splits));
    op.splits = known;
  }
  if (const absl::Status status = ValidateSizes(op); !status.ok()) {
    return InputError("{}; the file is damaged, so record it again", Message(status));
  }
  call.ops.push_back(std::move(op));
  return absl::OkStatus();
}

}  // namespace commreplay::pytorch
