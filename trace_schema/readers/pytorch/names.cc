#include "trace_schema/readers/pytorch/names.h"
#include <algorithm>
#include <charconv>
#include <functional>
#include <string>
#include <unordered_map>
#include <utility>
#include "absl/strings/ascii.h"
#include "trace_schema/readers/pytorch/calls/decode_layer.h"
#include "trace_schema/readers/pytorch/kineto/name_memo.h"

namespace commreplay::pytorch {
namespace {

template <typename Value>
using Entry = std::pair<std::string_view, Value>;

// Spellings differ in case, spaces and underscores, so the tables hold none of them.
template <typename Value, size_t kSize>
std::optional<Value> LookUp(const Entry<Value> (&table)[kSize], std::string_view name) {
  std::string plain;
  for (const char letter : name) {
    if (absl::ascii_isalnum(letter)) plain += absl::ascii_tolower(letter);
  }
  for (const auto& [key, value] : table) {
    if (key == plain) return value;
  }
  return std::nullopt;
}

// Those that sometimes copy, such as `to` and `reshape`, do it in a nested operator.
constexpr std::string_view kViews =
    "_conj _has_compatible_shallow_copy_type _neg_view _reshape_alias _unsafe_view alias "
    "as_strided as_strided_ broadcast_tensors broadcast_to chunk conj contiguous detach detach_ "
    "diagonal dim expand expand_as flatten flatten_dense_tensors is_contiguous is_pinned "
    "is_same_size lift_fresh mT movedim narrow numel numpy_T permute real record_stream reshape "
    "reshape_as resolve_conj resolve_neg result_type select set_ size slice split "
    "split_with_sizes squeeze squeeze_ stride swapaxes t t_ tensor_split to transpose transpose_ "
    "type_as unbind unflatten unflatten_dense_tensors unfold unsafe_chunk unsafe_split unsqueeze "
    "unsqueeze_ view view_as view_as_complex view_as_real";
constexpr std::string_view kAllocators =
    "empty empty_like empty_strided full_like new_empty new_empty_strided new_full new_ones "
    "new_zeros ones_like rand_like randn_like resize_ zeros_like";

std::unordered_map<uint32_t, Access> PassiveOperators() {
  std::unordered_map<uint32_t, Access> table;
  for (auto [names, access] :
       {std::pair(kViews, Access::kNone), {kAllocators, Access::kAllocates}}) {
    while (!names.empty()) {
      const size_t length = std::min(names.find(' '), names.size());
      table[NameHash("aten::" + std::string(names.substr(0, length)))] = access;
      names.remove_prefix(std::min(length + 1, names.size()));
    }
  }
  return table;
}

std::string_view Trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

std::optional<StepSign> StepSignOf(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  if (name.starts_with("autograd::engine::evaluate_function")) return StepSign::kBackward;
  if (name.starts_with("Optimizer.step#")) return StepSign::kUpdate;
  const bool is_vllm = name.starts_with("execute_") && has("_context_") && has("_generation_");
  const bool is_sglang = name.starts_with("step[") && has(" bs=");
  return is_vllm || is_sglang ? std::optional(StepSign::kServerIteration) : std::nullopt;
}

OperatorName Describe(std::string_view name) {
  const uint32_t hash = NameHash(name);
  OperatorName described{.hash = hash,
                         .is_layer = IsLayerName(name),
                         .access = AccessOf(name, hash),
                         .step_number = StepNumberOf(name),
                         .step_sign = StepSignOf(name),
                         .bypass = name.starts_with("aten::") ? std::nullopt : BypassOf(name),
                         .is_fused_bypass = name.find("matmul") != std::string_view::npos};
  if (name.starts_with("FSDP::")) described.scope = ScopeSort::kAnnotation;
  if (described.step_sign == StepSign::kBackward) described.scope = ScopeSort::kBackward;
  // A compiled graph's name is a hash, and an iteration's holds the sizes of its batch.
  described.may_be_origin = !described.is_layer && !described.step_number &&
                            described.step_sign != StepSign::kServerIteration &&
                            !name.starts_with("aten::") &&
                            !name.starts_with("## Call CompiledFxGraph");
  return described;
}

}  // namespace

std::optional<Kind> KindOf(std::string_view name) {
  using enum Kind;
  static constexpr Entry<Kind> kKinds[] = {
      {"allreduce", kAllReduce},
      {"allreducecoalesced", kAllReduce},
      {"allgather", kAllGather},
      {"allgatherbase", kAllGather},
      {"allgathercoalesced", kAllGather},
      {"allgatherintotensor", kAllGather},
      {"allgatherintotensorcoalesced", kAllGather},
      {"allgatherintotensorout", kAllGather},
      {"allgathersingle", kAllGather},
      {"allgathersinglecoalesced", kAllGather},
      {"allgatherv", kAllGather},
      {"reducescatter", kReduceScatter},
      {"reducescatterbase", kReduceScatter},
      {"reducescattersingle", kReduceScatter},
      {"reducescattersinglecoalesced", kReduceScatter},
      {"reducescattertensor", kReduceScatter},
      {"reducescattertensorcoalesced", kReduceScatter},
      {"reducescattertensorout", kReduceScatter},
      {"reducescatterv", kReduceScatter},
      {"alltoall", kAllToAll},
      {"alltoallbase", kAllToAll},
      {"alltoallsingle", kAllToAll},
      {"alltoallv", kAllToAll},
      {"alltoallvsingle", kAllToAll},
      {"broadcast", kBroadcast},
      {"broadcastoop", kBroadcast},
      {"reduce", kReduce},
      {"reduceoop", kReduce},
      {"gather", kGather},
      {"gatherintotensor", kGather},
      {"gathersingle", kGather},
      {"scatter", kScatter},
      {"send", kSend},
      {"isend", kSend},
      {"recv", kRecv},
      {"irecv", kRecv},
      {"recvanysource", kRecv},
      {"barrier", kBarrier},
      {"allreducebarrier", kBarrier},
      {"monitoredbarrier", kBarrier},
  };
  static_assert(HasEveryKind(kKinds), "give PyTorch's names for the new kind");
  if (name.ends_with("Impl")) name.remove_suffix(4);
  return LookUp(kKinds, name);
}

std::optional<DataType> DataTypeOf(std::string_view name) {
  using enum DataType;
  static constexpr Entry<DataType> kTypes[] = {
      {"float", kFloat32},
      {"double", kFloat64},
      {"half", kFloat16},
      {"bfloat16", kBfloat16},
      {"int", kInt32},
      {"long", kInt64},
      {"longint", kInt64},
      {"longlong", kInt64},
      {"short", kInt16},
      {"shortint", kInt16},
      {"char", kInt8},
      {"signedchar", kInt8},
      {"byte", kUint8},
      {"unsignedchar", kUint8},
      {"bool", kBool},
      {"uint32", kUint32},
      {"unsignedint", kUint32},
      {"uint64", kUint64},
      {"unsignedlong", kUint64},
      {"longunsignedint", kUint64},
      {"float8e4m3fn", kFloat8E4M3},
      {"float8e4m3fnuz", kFloat8E4M3},
      {"float8e5m2", kFloat8E5M2},
      {"float8e5m2fnuz", kFloat8E5M2},
      // NCCL has no such types, so they are sent as bytes. An element of the first is two numbers.
      {"float4e2m1fnx2", kUint8},
      {"float8e8m0fnu", kUint8},
  };
  if (name.starts_with("c10::")) name.remove_prefix(5);
  return LookUp(kTypes, name);
}

std::optional<ReduceOp> ReduceOpOf(std::string_view name) {
  using enum ReduceOp;
  static constexpr Entry<ReduceOp> kOps[] = {
      {"sum", kSum},
      {"product", kProduct},
      {"max", kMax},
      {"min", kMin},
      {"avg", kAverage},
      // NCCL averages floats as a pre-multiplied sum, so the two have the same kernels and limits.
      {"premulsum", kAverage}};
  return LookUp(kOps, name);
}

std::optional<int64_t> StepNumberOf(std::string_view name) {
  constexpr std::string_view kPrefix = "ProfilerStep#";
  if (!name.starts_with(kPrefix)) return std::nullopt;
  return ParseInteger(name.substr(kPrefix.size()));
}

uint32_t NameHash(std::string_view name) {
  return static_cast<uint32_t>(std::hash<std::string_view>()(name));
}

Access AccessOf(std::string_view name, uint32_t name_hash) {
  if (name.starts_with("aten::")) {
    static const std::unordered_map<uint32_t, Access> passive = PassiveOperators();
    const auto found = passive.find(name_hash);
    return found == passive.end() ? Access::kComputes : found->second;
  }
  if (name.starts_with("triton_")) return Access::kComputes;
  // These only wrap other operators, or hand tensors on.
  for (const std::string_view wrapper :
       {"autograd::", "torch::", "c10d", "_c10d", "profiler::", "prim::", "inductor::_"}) {
    if (name.starts_with(wrapper)) return Access::kNone;
  }
  const bool is_operator =
      name.find("::") != std::string_view::npos && name.find(' ') == std::string_view::npos;
  return is_operator ? Access::kComputes : Access::kNone;
}

bool IsNcclKernel(std::string_view name) {
  if (name.starts_with("void ")) name.remove_prefix(5);
  return name.starts_with("nccl") || name.starts_with("rccl") || name.starts_with("mscclKernel");
}

std::optional<Kind> KindInKernelName(std::string_view name) {
  name.remove_prefix(name.find('_') + 1);
  return KindOf(name.substr(0, name.find_first_of("_(<")));
}

std::optional<TextList> ParseTextList(std::string_view text) {
  text = Trimmed(text);
  if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
  text = Trimmed(text.substr(1, text.size() - 2));
  TextList list;
  while (!text.empty()) {
    const size_t length = std::min(text.find(','), text.size());
    const std::string_view item = Trimmed(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
    const std::optional<int64_t> value = ParseInteger(item);
    if (item == "...") {
      list.shortened = true;
    } else if (!value) {
      return std::nullopt;
    } else if (list.shortened) {
      list.last = value;
    } else {
      list.values.push_back(*value);
    }
  }
  return list;
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  int64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

const OperatorName& DescribeOperator(std::string_view name) {
  thread_local NameMemo<OperatorName> memo(Describe);
  return memo.Of(name);
}

}  // namespace commreplay::pytorch
