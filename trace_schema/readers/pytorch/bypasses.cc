#include "trace_schema/readers/pytorch/bypasses.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <string>

#include "absl/strings/ascii.h"
#include "trace_schema/readers/pytorch/kineto/name_memo.h"

namespace commreplay::pytorch {
namespace {

struct BypassRow {
  // A part of the name, in lower case.
  std::string_view part;
  std::string_view family;
  // The library computes too, so the name must also have one of kCollectiveWords.
  bool also_computes = false;
};

// The first row that fits decides. The libraries borrow each other's kernels, so their namespaces
// come before the kernels' own names.
constexpr BypassRow kBypasses[] = {
    {"hybrid_ep", "HybridEP"},
    {"deep_ep::", "DeepEP"},
    {"7deep_ep", "DeepEP"},
    {"dpsk::ep::", "DeepEP"},
    {"4dpsk2ep", "DeepEP"},
    {"nvshmem", "NVSHMEM"},
    {"_on_stream_kernel", "NVSHMEM"},
    {"mscclpp", "MSCCL++"},
    {"quickreduce", "QuickReduce"},
    {"custom_ar::qr_all_reduce", "QuickReduce"},
    {"aiter", "AITER's collectives", true},
    {"flashinfer", "FlashInfer's collectives", true},
    {"tensorrt_llm", "TensorRT-LLM's collectives", true},
    {"trtllm", "TensorRT-LLM's collectives", true},
    {"sglang", "SGLang's custom collectives", true},
    {"sgl_kernel", "SGLang's custom collectives", true},
    {"vllm", "vLLM's custom collectives", true},
    {"custom_ar::", "vLLM's custom collectives", true},
    {"pplx", "Perplexity's all-to-all", true},
    {"mori::moe::ep", "MoRI's all-to-all"},
    {"userbuffers", "user buffers"},
    {"multimem", "symmetric memory (multimem)"},
    {"_shot_all_reduce", "symmetric memory"},
    {"symm_mem::", "symmetric memory"},
    {"symmetric_memory::", "symmetric memory"},
    {"all_to_all_lsa", "symmetric memory"},
    {"reduce_scatter_offset", "symmetric memory"},
    {"cross_device_reduce", "a custom all-reduce"},
    {"allreduce_fusion", "a custom all-reduce"},
    {"shot_allreduce", "a custom all-reduce"},
    {"shotallreduce", "a custom all-reduce"},
    {"moea2a", "a custom all-to-all"},
    {"moealltoall", "a custom all-to-all"},
};

constexpr std::string_view kCollectiveWords[] = {
    "allreduce",     "all_reduce", "allgather",  "all_gather", "reduce_scatter", "cross_device",
    "reducescatter", "alltoall",   "all_to_all", "all2all",    "moea2a",         "moe_a2a"};

// Those of the same libraries that move nothing between ranks. Inductor names its kernels after the
// operators around them.
constexpr std::string_view kLocalWords[] = {
    "get_dispatch_layout", "hybrid_ep::scan",    "permute",
    "rendezvous",          "memset32",           "get_remote_tensors",
    "async_input_mm",      "stream_write_value", "sanitize",
    "initialize",          "register_",          "triton_poi_",
    "triton_red_",         "triton_per_",        "triton_tem_"};

std::optional<Bypass> FindBypass(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(std::string(name));
  const auto has = [&](std::string_view part) { return lower.find(part) != std::string::npos; };
  const auto row = std::ranges::find_if(kBypasses, [&](const BypassRow& each) {
    return has(each.part) && (!each.also_computes || std::ranges::any_of(kCollectiveWords, has));
  });
  if (row == std::end(kBypasses) || std::ranges::any_of(kLocalWords, has)) return std::nullopt;
  return static_cast<Bypass>(row - std::begin(kBypasses));
}

}  // namespace

std::optional<Bypass> BypassOf(std::string_view name) {
  thread_local NameMemo<std::optional<Bypass>> memo(FindBypass);
  // What tells a kernel apart comes first; template arguments can run to kilobytes.
  name = name.substr(0, 128);
  return memo.Of(name.substr(0, name.find('<')));
}

std::string_view FamilyOf(Bypass bypass) { return kBypasses[static_cast<size_t>(bypass)].family; }

}  // namespace commreplay::pytorch
