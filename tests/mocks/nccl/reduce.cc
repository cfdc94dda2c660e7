// Computes with the Toolkit's own narrow types, so that it shares no code with what it tests.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "tests/mocks/nccl/operation.h"

namespace commreplay::mocks {
namespace {

// Elements are stored as T and computed with as Wide.
template <typename T, typename Wide>
T Combine(Reduction reduction, T first, T second) {
  const auto a = static_cast<Wide>(first);
  const auto b = static_cast<Wide>(second);
  // Integers wrap around.
  using Ring = std::conditional_t<std::is_integral_v<T>, uint64_t, Wide>;
  switch (reduction) {
    case Reduction::kMax:
      return static_cast<T>(std::max(a, b));
    case Reduction::kMin:
      return static_cast<T>(std::min(a, b));
    case Reduction::kProduct:
      return static_cast<T>(static_cast<Ring>(a) * static_cast<Ring>(b));
    default:
      return static_cast<T>(static_cast<Ring>(a) + static_cast<Ring>(b));
  }
}

// NCCL averages integers by dividing their sum, and the others by multiplying each input by 1/n,
// itself rounded to the type.
template <typename T, typename Wide = T>
void ReduceAs(const Operation& operation, const std::vector<std::string>& inputs,
              std::byte* output) {
  const bool averages = operation.reduction == Reduction::kAverage;
  const auto scale = static_cast<T>(static_cast<Wide>(1.0 / operation.size));
  for (size_t offset = 0; offset < operation.ShareBytes(); offset += sizeof(T)) {
    T result{};
    for (size_t rank = 0; rank < inputs.size(); ++rank) {
      T value;
      std::memcpy(static_cast<void*>(&value), inputs[rank].data() + offset, sizeof(T));
      if (averages && !std::is_integral_v<T>) {
        value = Combine<T, Wide>(Reduction::kProduct, value, scale);
      }
      result = rank == 0 ? value : Combine<T, Wide>(operation.reduction, result, value);
    }
    if constexpr (std::is_integral_v<T>) {
      if (averages) result /= operation.size;
    }
    std::memcpy(output + offset, &result, sizeof(T));
  }
}

}  // namespace

void Reduce(const Operation& operation, const std::vector<std::string>& inputs, std::byte* output) {
  switch (operation.type) {
    case Type::kInt8:
      return ReduceAs<int8_t>(operation, inputs, output);
    case Type::kUint8:
      return ReduceAs<uint8_t>(operation, inputs, output);
    case Type::kInt32:
      return ReduceAs<int32_t>(operation, inputs, output);
    case Type::kUint32:
      return ReduceAs<uint32_t>(operation, inputs, output);
    case Type::kInt64:
      return ReduceAs<int64_t>(operation, inputs, output);
    case Type::kUint64:
      return ReduceAs<uint64_t>(operation, inputs, output);
    case Type::kFloat16:
      return ReduceAs<__half, float>(operation, inputs, output);
    case Type::kFloat32:
      return ReduceAs<float>(operation, inputs, output);
    case Type::kFloat64:
      return ReduceAs<double>(operation, inputs, output);
    case Type::kBfloat16:
      return ReduceAs<__nv_bfloat16, float>(operation, inputs, output);
    case Type::kFloat8E4M3:
      return ReduceAs<__nv_fp8_e4m3, float>(operation, inputs, output);
    case Type::kFloat8E5M2:
      return ReduceAs<__nv_fp8_e5m2, float>(operation, inputs, output);
  }
}

}  // namespace commreplay::mocks
