#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_UNITS_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_UNITS_H_

#include <algorithm>
#include <chrono>
#include <compare>
#include <cstdint>
#include <utility>

#include "fmt/format.h"

namespace commreplay {

// An integer that does not mix with integers of another meaning.
template <typename Tag, typename Rep>
class StrongInt {
 public:
  constexpr StrongInt() = default;
  constexpr explicit StrongInt(Rep value) : value_(value) {}

  constexpr Rep value() const { return value_; }

  friend constexpr auto operator<=>(StrongInt, StrongInt) = default;
  friend constexpr StrongInt operator+(StrongInt a, StrongInt b) { return a += b; }
  friend constexpr StrongInt operator-(StrongInt a, StrongInt b) {
    return StrongInt(a.value_ - b.value_);
  }
  friend constexpr StrongInt operator*(StrongInt a, Rep factor) {
    return StrongInt(a.value_ * factor);
  }
  friend constexpr StrongInt operator/(StrongInt a, Rep divisor) {
    return StrongInt(a.value_ / divisor);
  }
  constexpr StrongInt& operator+=(StrongInt other) {
    value_ += other.value_;
    return *this;
  }

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, StrongInt number) {
    return Hash::combine(std::move(hash), number.value_);
  }

 private:
  Rep value_ = 0;
};

// A rank in the job.
using GlobalRank = StrongInt<struct GlobalRankTag, int32_t>;
// A position in a group's list of members.
using GroupRank = StrongInt<struct GroupRankTag, int32_t>;
using Bytes = StrongInt<struct BytesTag, int64_t>;
using Elements = StrongInt<struct ElementsTag, int64_t>;
using Clock = std::chrono::steady_clock;
using Nanos = std::chrono::nanoseconds;

struct TimeSpan {
  Nanos start{0};
  Nanos end{0};

  Nanos duration() const { return end - start; }
  friend bool operator==(const TimeSpan&, const TimeSpan&) = default;
};

inline double ToMicros(Nanos time) { return static_cast<double>(time.count()) / 1e3; }

// Marks an index that refers to nothing.
inline constexpr int32_t kNoIndex = -1;

}  // namespace commreplay

template <typename Tag, typename Rep>
struct fmt::formatter<commreplay::StrongInt<Tag, Rep>> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(commreplay::StrongInt<Tag, Rep> number, format_context& context) const {
    // fmt::format_to would compile all of fmt into every source that prints one.
    const fmt::format_int digits(number.value());
    return std::copy_n(digits.data(), digits.size(), context.out());
  }
};

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_UNITS_H_
