#ifndef COMMREPLAY_TRACE_SCHEMA_IO_JSON_LEXING_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_JSON_LEXING_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Finds the ends of plain JSON strings and numbers, many bytes at a time. Each function may read
// kJsonLookAhead bytes past where it stops.

namespace commreplay {

inline constexpr size_t kJsonLookAhead = 32;

namespace json_lexing_internal {

using Block = signed char __attribute__((vector_size(16)));

inline Block Load(const char* at) {
  Block block;
  std::memcpy(&block, at, sizeof(block));
  return block;
}

// One bit for each byte of a comparison's result, the first byte's lowest.
template <typename Comparison>
uint32_t Bits(Comparison result) {
#ifdef __SSE2__
  return _mm_movemask_epi8(std::bit_cast<__m128i>(result));
#else

  const auto gather = [](uint64_t half) {
    return static_cast<uint32_t>((half & 0x8080808080808080) * 0x0002040810204081 >> 56);
  };
  const auto halves = std::bit_cast<std::array<uint64_t, 2> >(result);
  return gather(halves[0]) | gather(halves[1]) << 8;
#endif
}

}  // namespace json_lexing_internal

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// Counts to 20 at most.
inline int CountDigits(const char* at) {
  using json_lexing_internal::Bits, json_lexing_internal::Block, json_lexing_internal::Load;
  const Block block = Load(at);
  int count = std::countr_one(Bits((block > '0' - 1) & (block < '9' + 1)));
  if (count == sizeof(Block)) {
    while (count < 20 && IsDigit(at[count])) ++count;
  }
  return count;
}

// A bit for each of kJsonLookAhead bytes, set where the two differ.
inline uint32_t DifferingBytes(const char* a, const char* b) {
  using json_lexing_internal::Bits, json_lexing_internal::Load;
  return ~(Bits(Load(a) == Load(b)) | Bits(Load(a + 16) == Load(b + 16)) << 16);
}

// The first byte that is a quote, a backslash, a control character or no ASCII. At or past `end`
// if there is none.
inline const char* EndOfPlainText(const char* at, const char* end) {
  using json_lexing_internal::Bits, json_lexing_internal::Block, json_lexing_internal::Load;
  do {
    const Block block = Load(at);
    // The bytes are signed, so those above ASCII are below the space.
    const uint32_t stops = Bits((block == '"') | (block == '\\') | (block < ' '));
    if (stops != 0) return at + std::countr_zero(stops);
    at += sizeof(Block);
  } while (at < end);
  return at;
}

// The end of the longest number at `at` that is sure to fit an integer or a double, or null. More
// of a longer number may follow it.
[[gnu::always_inline]] inline const char* EndOfPlainNumber(const char* at) {
  int most_digits = 19;
  if (*at == '-') [[unlikely]] {
    ++at;
    --most_digits;
  }
  const int digits = CountDigits(at);
  // Without a branch on the first digit, which cannot be foreseen.
  if (static_cast<unsigned>(digits - 1) >= (*at == '0' ? 1 : most_digits)) return nullptr;
  at += digits;
  if (*at == '.') {
    const int decimals = CountDigits(at + 1);
    if (decimals == 0) return nullptr;
    at += 1 + decimals;
  }
  if (*at == 'e' && (at[1] == '-' || at[1] == '+') && IsDigit(at[2]) && IsDigit(at[3])) at += 4;
  return at;
}

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_JSON_LEXING_H_
