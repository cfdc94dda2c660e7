#include "trace_schema/readers/pytorch/calls/server_operators.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "fmt/format.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay::pytorch {
namespace {

enum class Signature : uint8_t {
  kInPlace,       // (tensor, group)
  kInput,         // (input, group)
  kInputAndSize,  // (input, dimension, group size, group)
  kOutputFirst,   // (output, input, group)
};

struct ServerOperator {
  std::string_view name;
  Kind kind;
  Signature signature;
};

constexpr ServerOperator kServerOperators[] = {
    {"all_reduce", Kind::kAllReduce, Signature::kInput},
    {"outplace_all_reduce", Kind::kAllReduce, Signature::kInput},
    {"inplace_all_reduce", Kind::kAllReduce, Signature::kInPlace},
    {"all_gather", Kind::kAllGather, Signature::kInputAndSize},
    {"reduce_scatter", Kind::kReduceScatter, Signature::kInputAndSize},
    {"reg_all_gather_into_tensor", Kind::kAllGather, Signature::kOutputFirst},
    {"reg_reduce_scatter_tensor", Kind::kReduceScatter, Signature::kOutputFirst},
    {"reg_all_to_all_single", Kind::kAllToAll, Signature::kOutputFirst},
};

const ServerOperator* FindServerOperator(std::string_view name) {
  if (!name.starts_with("vllm::") && !name.starts_with("sglang::")) return nullptr;
  const auto found =
      std::ranges::find(kServerOperators, name.substr(name.find("::") + 2), &ServerOperator::name);
  return found == std::end(kServerOperators) ? nullptr : found;
}

bool HasConsecutiveRanks(const RecordedGroup* group) {
  return (group->members.back() - group->members.front()).value() + 1 == std::ssize(group->members);
}

}  // namespace

bool IsServerOperator(std::string_view name) { return FindServerOperator(name) != nullptr; }

Layer DecodeServerOperator(std::string_view name, std::span<const Argument> inputs) {
  const ServerOperator& op = *FindServerOperator(name);
  Layer layer{.level = Level::kFunctional, .kind = op.kind, .is_server_operator = true};
  layer.inputs = ArgumentAt(inputs, op.signature == Signature::kOutputFirst ? 1 : 0).tensors;
  if (op.signature == Signature::kOutputFirst || op.signature == Signature::kInPlace) {
    layer.outputs = ArgumentAt(inputs, 0).tensors;
  }
  if (op.signature == Signature::kInputAndSize) layer.group.size = ArgumentAt(inputs, 2).integer;
  if (Info(op.kind).reduces) layer.reduce_op = ReduceOp::kSum;
  if (op.kind == Kind::kAllToAll) layer.input_splits = layer.output_splits.emplace();
  // The server's name for the group, such as "tp:0", which is not PyTorch's.
  const auto group = std::ranges::find_if(inputs, [](const auto& a) { return !a.texts.empty(); });
  if (group != inputs.end()) layer.group.description = group->texts.front();
  return layer;
}

BindingGroups::BindingGroups(std::vector<RecordedGroup> declared,
                             const std::vector<FoldedCall>& calls)
    : groups_(std::move(declared)) {
  std::erase_if(groups_, [](const RecordedGroup& group) {
    return group.fabric != Fabric::kDevice || group.members.size() < 2;
  });
  std::set<std::string_view> wrapped;
  for (const FoldedCall& call : calls) {
    const Nest& nest = call.nests.front();
    const Layer* record = nest.at(Level::kRecord);
    if (record && nest.outermost().is_server_operator) wrapped.insert(record->group.name);
  }
  if (wrapped.size() == 1) wrapped_ = *wrapped.begin();
}

const RecordedGroup* BindingGroups::Choose(const GroupHint& hint, Notes& notes) const {
  std::vector<const RecordedGroup*> fitting;
  for (const RecordedGroup& group : groups_) {
    if (!hint.size || hint.size == std::ssize(group.members)) fitting.push_back(&group);
  }
  if (fitting.empty()) return nullptr;
  const std::string_view text = hint.description;
  const std::string dimension(text.empty() ? "tp" : text.substr(0, text.find(':')));
  for (const RecordedGroup* group : fitting) {
    const std::string_view description = group->description;
    if (description.substr(0, description.find(':')) == dimension) return group;
  }
  const auto is_like_first = [&](const RecordedGroup* group) {
    return group->members == fitting.front()->members;
  };
  if (std::ranges::all_of(fitting, is_like_first)) return fitting.front();
  for (const RecordedGroup* group : fitting) {
    if (dimension == "tp" && group->name == wrapped_) return group;
  }
  AddNote(notes, NoteCode::kOperatorGroupDoubtful,
          "The trace does not name the group of the calls through an inference server's NCCL "
          "binding. They are taken to be on the group that seems to be the tensor-parallel one.");
  // Both servers make it of consecutive ranks, right after PyTorch's world and their own.
  auto first = fitting.begin();
  for (int world = 0; world < 2 && (*first)->members == groups_.front().members; ++world) ++first;
  const auto chosen = std::find_if(first, fitting.end(), HasConsecutiveRanks);
  return chosen == fitting.end() ? fitting.front() : *chosen;
}

GroupHint BindingGroups::Complete(const GroupHint& hint, Notes& notes) const {
  AddNote(notes, NoteCode::kCallsFromOperators,
          "Calls through an inference server's own NCCL binding take their size, type and group "
          "from the server's operator around them.");
  const RecordedGroup* group = Choose(hint, notes);
  if (group == nullptr) {
    return {.name = hint.size ? fmt::format("pynccl-{}", *hint.size) : "pynccl", .size = hint.size};
  }
  GroupHint complete{.name = group->name + "/pynccl", .description = hint.description};
  for (const GlobalRank member : group->members) complete.members.push_back(member.value());
  return complete;
}

}  // namespace commreplay::pytorch
