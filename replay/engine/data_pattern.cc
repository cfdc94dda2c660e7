#include "replay/engine/data_pattern.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "replay/backends/element_format.h"
#include "trace_schema/model/mix_seed.h"

namespace commreplay {
namespace {

// All whole numbers up to this are exact in the type. The narrow integers stay below the byte that
// marks unwritten output, and int16 within one byte, since NCCL can only reduce it as bytes.
int64_t ExactLimit(DataType type) {
  switch (type) {
    case DataType::kFloat8E5M2:
      return 8;
    case DataType::kFloat8E4M3:
      return 16;
    case DataType::kInt8:
    case DataType::kUint8:
    case DataType::kInt16:
      return 127;
    case DataType::kBfloat16:
      return 256;
    case DataType::kFloat16:
      return 2048;
    default:
      return 1 << 24;
  }
}

// What the members put into one element of a reduction. A window of members, which starts at a
// different one for each element, gives values that decide the result; the rest give neutral ones.
class Reduction {
 public:
  Reduction(const Op& op, int group_size)
      : type_(op.type), op_(op.reduce_op), size_(group_size), limit_(ExactLimit(op.type)) {
    if (type_ == DataType::kBool) {
      op_ = op_ == ReduceOp::kProduct || op_ == ReduceOp::kMin ? ReduceOp::kMin : ReduceOp::kMax;
    }
    // NCCL scales the inputs by a rounded 1/n, and MPI divides their sum. The two agree on a lone
    // power of two, and on anything if n is a power of two that no type underflows on.
    lone_power_ = op_ == ReduceOp::kAverage && IsFloatingPoint(type_) &&
                  (!std::has_single_bit(static_cast<unsigned>(size_)) || size_ > 64);
    if (op_ == ReduceOp::kProduct) {
      window_ = std::min<int64_t>(size_, std::bit_width(static_cast<uint64_t>(limit_)) - 1);
    } else if (op_ != ReduceOp::kMax && op_ != ReduceOp::kMin && !lone_power_) {
      window_ = std::min(size_, limit_ / 2);
    }
  }

  double Contribution(uint64_t element_seed, int member) const {
    const int64_t place = (member + element_seed % size_) % size_;
    return static_cast<double>(Value(element_seed, place));
  }

  double Result(uint64_t element_seed) const {
    int64_t result = Value(element_seed, 0);
    for (int64_t place = 1; place < window_; ++place) {
      const int64_t value = Value(element_seed, place);
      result = op_ == ReduceOp::kProduct ? result * value : result + value;
    }
    if (op_ != ReduceOp::kAverage) return static_cast<double>(result);
    const double average = static_cast<double>(result) / static_cast<double>(size_);
    return IsFloatingPoint(type_) ? average : std::floor(average);
  }

 private:
  int64_t Value(uint64_t element_seed, int64_t place) const {
    const auto below = [&](int64_t bound) {
      return static_cast<int64_t>(MixSeed(element_seed, place) % bound);
    };
    const bool decides = place < window_;
    if (type_ == DataType::kBool) return decides ? below(2) : op_ == ReduceOp::kMin;
    const int64_t half = limit_ / 2;
    switch (op_) {
      case ReduceOp::kMax:
        return 1 + below(half) + (decides ? half : 0);
      case ReduceOp::kMin:
        return 1 + below(half) + (decides ? 0 : half);
      case ReduceOp::kProduct:
        return decides && below(4) != 0 ? 2 : 1;
      case ReduceOp::kSum:
      case ReduceOp::kAverage:
        break;
    }
    if (!decides) return 0;
    if (!lone_power_) return 1 + below(limit_ / window_);
    // Scaling up a 1/n that was rounded among the denormals would scale its error too.
    const bool denormal = size_ > (type_ == DataType::kFloat8E4M3 ? 64 : 16384);
    return denormal ? 1 : 1 << below(4);
  }

  DataType type_;
  ReduceOp op_;
  int64_t size_;
  int64_t limit_;
  int64_t window_ = 1;
  bool lone_power_ = false;
};

int64_t Length(Elements count) { return std::min(count.value(), kPatternLength); }

template <typename ValueAt>
Pattern NumberPattern(uint64_t seed, DataType type, Elements count, ValueAt value_at) {
  Pattern pattern(SizeOf(Elements(Length(count)), type).value());
  WithFormat(type, [&]<typename Format>(Format) {
    for (int64_t i = 0; i < Length(count); ++i) {
      Format::Store(pattern.data(), i,
                    static_cast<typename Format::Value>(value_at(MixSeed(seed, i))));
    }
  });
  return pattern;
}

}  // namespace

Pattern MovedPattern(uint64_t seed, DataType type, Elements count) {
  const int64_t width = ElementSize(type).value();
  Pattern pattern(Length(count) * width);
  for (int64_t i = 0; i < Length(count); ++i) {
    // Finite in every type, and never the mark of unwritten output.
    const uint64_t bits = MixSeed(seed, i) & 0x3f3f3f3f3f3f3f3f;
    std::memcpy(&pattern[i * width], &bits, width);
  }
  return pattern;
}

Pattern ContributedPattern(uint64_t seed, const Op& op, int group_size, GroupRank member,
                           Elements count) {
  const Reduction reduction(op, group_size);
  return NumberPattern(seed, op.type, count, [&](uint64_t element_seed) {
    return reduction.Contribution(element_seed, member.value());
  });
}

Pattern ReducedPattern(uint64_t seed, const Op& op, int group_size, Elements count) {
  const Reduction reduction(op, group_size);
  return NumberPattern(seed, op.type, count,
                       [&](uint64_t element_seed) { return reduction.Result(element_seed); });
}

std::string FormatElement(DataType type, const std::byte* element) {
  return WithFormat(
      type, [&]<typename Format>(Format) { return fmt::format("{}", +Format::Load(element, 0)); });
}

}  // namespace commreplay
