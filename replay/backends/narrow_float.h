#ifndef COMMREPLAY_REPLAY_BACKENDS_NARROW_FLOAT_H_
#define COMMREPLAY_REPLAY_BACKENDS_NARROW_FLOAT_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

// The floating-point formats that C++ lacks. Each converts its bits to float exactly, and from
// float to the nearest value, ties to even.

namespace commreplay {

struct Bfloat16 {
  using Bits = uint16_t;

  static float ToFloat(Bits bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

  static Bits FromFloat(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    return static_cast<Bits>((std::isnan(value) ? 0x7fc00000 : bits + 0x7fff + (bits >> 16 & 1)) >>
                             16);
  }
};

// A format without infinities has one NaN, all ones, and saturates.
template <typename BitsType, int kMantissaBits, bool kHasInfinity>
struct SmallFloat {
  using Bits = BitsType;

  static float ToFloat(Bits bits) {
    const uint32_t magnitude = bits & kAllOnes;
    float value = 0;
    if (magnitude > kLargest) {
      value = kHasInfinity && magnitude == kLargest + 1 ? std::numeric_limits<float>::infinity()
                                                        : std::numeric_limits<float>::quiet_NaN();
    } else if (magnitude < (1U << kMantissaBits)) {
      value = static_cast<float>(magnitude) * kSmallest;
    } else {
      value = std::bit_cast<float>((magnitude << kDropped) + kRebias);
    }
    return bits > kAllOnes ? -value : value;
  }

  static Bits FromFloat(float value) {
    const uint32_t sign = std::signbit(value) ? kAllOnes + 1 : 0;
    if (std::isnan(value)) return static_cast<Bits>(sign | kAllOnes);
    const float size = std::fabs(value);
    if (size < kSmallest * (1U << kMantissaBits)) {
      // Adding 2^23 leaves the nearest whole number in the low bits.
      const auto units = std::bit_cast<uint32_t>(size / kSmallest + 0x1p23F) & 0xffff;
      return static_cast<Bits>(sign | units);
    }
    const uint32_t bits = std::bit_cast<uint32_t>(size) - kRebias;
    const uint32_t rounded =
        (bits + (1U << (kDropped - 1)) - 1 + (bits >> kDropped & 1)) >> kDropped;
    return static_cast<Bits>(sign | std::min(rounded, kLargest + (kHasInfinity ? 1 : 0)));
  }

 private:
  static constexpr int kMagnitudeBits = 8 * sizeof(Bits) - 1;
  static constexpr int kBias = (1 << (kMagnitudeBits - kMantissaBits - 1)) - 1;
  static constexpr int kDropped = 23 - kMantissaBits;
  static constexpr uint32_t kRebias = uint32_t{127 - kBias} << 23;
  static constexpr uint32_t kAllOnes = (1U << kMagnitudeBits) - 1;
  static constexpr uint32_t kLargest = kAllOnes - (kHasInfinity ? 1U << kMantissaBits : 1);
  static constexpr float kSmallest = 1.0F / (1U << (kBias - 1 + kMantissaBits));
};

using Float16 = SmallFloat<uint16_t, 10, true>;
using Float8E4M3 = SmallFloat<uint8_t, 3, false>;
using Float8E5M2 = SmallFloat<uint8_t, 2, true>;

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NARROW_FLOAT_H_
