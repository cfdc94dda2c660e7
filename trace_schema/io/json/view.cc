#include "trace_schema/io/json/view.h"

#include <array>
#include <charconv>
#include <limits>

#include "trace_schema/io/json/lexing.h"

namespace commreplay {
namespace {

// More may not fit 64 bits.
constexpr int kMaxDigits = 19;
// Up to here a double holds every integer.
constexpr uint64_t kMaxExact = uint64_t{1} << 53;

constexpr std::array<int64_t, kMaxDigits> kPowersOfTen = [] {
  std::array<int64_t, kMaxDigits> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

}  // namespace

JsonView::Number JsonView::Convert(std::string_view text) {
  const auto value_of = [](const char* digits, int count) {
    const int first = (count - 1) % 8 + 1;
    uint64_t value = ValueOfDigits(LoadDigits(digits, first));
    for (int at = first; at < count; at += 8) {
      value = value * kPowersOfTen[8] + ValueOfDigits(LoadDigits(digits + at, 8));
    }
    return value;
  };
  const bool negative = text.front() == '-';
  const char* const start = text.data() + (negative ? 1 : 0);
  const char* const end = text.data() + text.size();
  const int whole_digits = CountDigits(start);
  const uint64_t whole = value_of(start, whole_digits);
  const char* const point = start + whole_digits;
  if (point == end) {
    if (negative) return {'l', 0 - whole};
    return {whole > std::numeric_limits<int64_t>::max() ? 'u' : 'l', whole};
  }
  const int decimals = *point == '.' ? CountDigits(point + 1) : 0;
  if (point + 1 + decimals == end && whole_digits + decimals <= kMaxDigits) {
    const uint64_t fraction = value_of(point + 1, decimals);
    const uint64_t scaled = whole * kPowersOfTen[decimals] + fraction;
    const auto scale = static_cast<double>(kPowersOfTen[decimals]);
    const auto exactly = [](uint64_t number) {
      return static_cast<double>(static_cast<int64_t>(number));
    };
    const auto with_sign = [&](double size) {
      return Number{'d', std::bit_cast<uint64_t>(negative ? -size : size)};
    };
    // Both are exact, so the quotient is correctly rounded.
    if (scaled <= kMaxExact) return with_sign(exactly(scaled) / scale);
    // Microseconds since the epoch. The sum is rounded to 2^-10 or coarser, and thousandths that
    // are not on such a tie lie too far from it for their own rounding to matter.
    if (decimals <= 3 && whole <= kMaxExact)
      return with_sign(exactly(whole) + exactly(fraction) / scale);
  }
  double value = 0;
  std::from_chars(text.data(), end, value);
  return {'d', std::bit_cast<uint64_t>(value)};
}

}  // namespace commreplay
