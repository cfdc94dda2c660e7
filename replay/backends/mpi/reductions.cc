#include "replay/backends/mpi/reductions.h"

#include <array>
#include <type_traits>

#include "replay/backends/element_format.h"

#ifdef __x86_64__
#include <immintrin.h>
#define CR_WITH_AVX2 __attribute__((target("avx2,f16c")))
#endif

namespace commreplay::mpi {
namespace {

// These work on floats and on vectors of floats, which go by reference to stay clear of the ABI.
struct Add {
  template <typename T>
  static void Apply(T& a, const T& b) {
    a += b;
  }
};
struct Multiply {
  template <typename T>
  static void Apply(T& a, const T& b) {
    a *= b;
  }
};
struct KeepLarger {
  template <typename T>
  static void Apply(T& a, const T& b) {
    a = a < b ? b : a;
  }
};
struct KeepSmaller {
  template <typename T>
  static void Apply(T& a, const T& b) {
    a = b < a ? b : a;
  }
};

template <typename Narrow, typename Operation>
[[gnu::always_inline]] inline void CombineEach(const std::byte* input, std::byte* accumulated,
                                               int64_t count) {
  using Format = NarrowFormat<Narrow>;
  for (int64_t i = 0; i < count; ++i) {
    float value = Format::Load(accumulated, i);
    Operation::Apply(value, Format::Load(input, i));
    Format::Store(accumulated, i, value);
  }
}

template <typename Format>
[[gnu::always_inline]] inline void DivideEach(std::byte* data, int64_t count, int divisor) {
  using Value = typename Format::Value;
  // Wide enough for the divisor, which an 8-bit integer is not.
  const auto wide_divisor = static_cast<decltype(Value() / divisor)>(divisor);
  for (int64_t i = 0; i < count; ++i) {
    Format::Store(data, i, static_cast<Value>(Format::Load(data, i) / wide_divisor));
  }
}

// An 8-bit operation has few enough cases to look up.
template <typename Narrow, typename Operation>
Combiner TabulatedCombiner() {
  static std::array<std::array<std::byte, 256>, 256> table;
  [[maybe_unused]] static const bool built = [] {
    std::array<std::byte, 256> every_value;
    for (int bits = 0; bits < 256; ++bits) every_value[bits] = static_cast<std::byte>(bits);
    for (int bits = 0; bits < 256; ++bits) {
      table[bits].fill(static_cast<std::byte>(bits));
      CombineEach<Narrow, Operation>(every_value.data(), table[bits].data(), 256);
    }
    return true;
  }();
  return [](const std::byte* input, std::byte* accumulated, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      accumulated[i] = table[static_cast<uint8_t>(accumulated[i])][static_cast<uint8_t>(input[i])];
    }
  };
}

template <typename Format>
void DivideByTable(std::byte* data, int64_t count, int divisor) {
  std::array<std::byte, 256> table;
  for (int bits = 0; bits < 256; ++bits) table[bits] = static_cast<std::byte>(bits);
  DivideEach<Format>(table.data(), 256, divisor);
  for (int64_t i = 0; i < count; ++i) data[i] = table[static_cast<uint8_t>(data[i])];
}

#ifdef __x86_64__
// Every processor with AVX2 has F16C.
bool HasAvx2() { return __builtin_cpu_supports("avx2"); }

CR_WITH_AVX2 __m256 LoadEightHalves(const std::byte* data) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(data)));
}

CR_WITH_AVX2 void StoreEightHalves(std::byte* data, __m256 values) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(data),
                   _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

template <typename Narrow, typename Operation>
CR_WITH_AVX2 void CombineWithAvx2(const std::byte* input, std::byte* accumulated, int64_t count) {
  if constexpr (std::is_same_v<Narrow, Float16>) {
    for (; count >= 8; count -= 8, input += 16, accumulated += 16) {
      __m256 values = LoadEightHalves(accumulated);
      Operation::Apply(values, LoadEightHalves(input));
      StoreEightHalves(accumulated, values);
    }
  }
  CombineEach<Narrow, Operation>(input, accumulated, count);
}

template <typename Narrow>
CR_WITH_AVX2 void DivideWithAvx2(std::byte* data, int64_t count, int divisor) {
  if constexpr (std::is_same_v<Narrow, Float16>) {
    for (; count >= 8; count -= 8, data += 16) {
      StoreEightHalves(data, LoadEightHalves(data) / static_cast<float>(divisor));
    }
  }
  DivideEach<NarrowFormat<Narrow>>(data, count, divisor);
}
#endif

template <typename Narrow, typename Operation>
Combiner ComputingCombiner() {
#ifdef __x86_64__
  if (HasAvx2()) return CombineWithAvx2<Narrow, Operation>;
#endif
  return CombineEach<Narrow, Operation>;
}

template <typename Operation>
Combiner CombinerOf(DataType type) {
  switch (type) {
    case DataType::kFloat8E4M3:
      return TabulatedCombiner<Float8E4M3, Operation>();
    case DataType::kFloat8E5M2:
      return TabulatedCombiner<Float8E5M2, Operation>();
    case DataType::kFloat16:
      return ComputingCombiner<Float16, Operation>();
    case DataType::kBfloat16:
      return ComputingCombiner<Bfloat16, Operation>();
    default:
      return nullptr;
  }
}

}  // namespace

Combiner CombinerFor(DataType type, ReduceOp op) {
  switch (op) {
    case ReduceOp::kProduct:
      return CombinerOf<Multiply>(type);
    case ReduceOp::kMax:
      return CombinerOf<KeepLarger>(type);
    case ReduceOp::kMin:
      return CombinerOf<KeepSmaller>(type);
    case ReduceOp::kSum:
    case ReduceOp::kAverage:
      break;
  }
  return CombinerOf<Add>(type);
}

void Divide(DataType type, std::byte* data, int64_t count, int divisor) {
#ifdef __x86_64__
  if (HasAvx2()) {
    if (type == DataType::kFloat16) return DivideWithAvx2<Float16>(data, count, divisor);
    if (type == DataType::kBfloat16) return DivideWithAvx2<Bfloat16>(data, count, divisor);
  }
#endif
  WithFormat(type, [&]<typename Format>(Format) {
    if constexpr (Format::kBytes == 1) {
      if (count > 256) return DivideByTable<Format>(data, count, divisor);
    }
    DivideEach<Format>(data, count, divisor);
  });
}

}  // namespace commreplay::mpi
