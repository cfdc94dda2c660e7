#include "trace_schema/model/text.h"

#include <array>
#include <cmath>

namespace commreplay {
namespace {

std::string ThreeDigits(double value, std::string_view unit) {
  const double size = std::abs(value);
  return fmt::format("{:.{}f} {}", value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2, unit);
}

// The length of the printable character that opens `text`, or 0.
size_t PrintableLength(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x80) return byte(0) >= 0x20 && byte(0) != 0x7f ? 1 : 0;
  if (byte(0) < 0xc2 || byte(0) > 0xf4) return 0;
  const size_t length = byte(0) >= 0xf0 ? 4 : byte(0) >= 0xe0 ? 3 : 2;
  if (text.size() < length) return 0;
  uint32_t code = byte(0) & (0xff >> (length + 1));
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte(i) & 0x3f);
  }
  // The first bound also leaves out the C1 controls, which terminals obey.
  constexpr std::array<uint32_t, 3> kLowest = {0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < kLowest[length - 2] || code > 0x10ffff || surrogate || reorders ? 0 : length;
}

}  // namespace

std::string FormatBytes(Bytes size) {
  if (size < Bytes(1024)) return fmt::format("{} B", size);
  constexpr std::array<std::string_view, 6> kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = static_cast<double>(size.value()) / 1024;
  size_t unit = 0;
  for (; value >= 1024; value /= 1024) ++unit;
  return ThreeDigits(value, kUnits[unit]);
}

std::string FormatMicros(double micros) {
  if (std::abs(micros) < 999.5) return ThreeDigits(micros, "us");
  if (std::abs(micros) < 999.5e3) return ThreeDigits(micros / 1e3, "ms");
  return ThreeDigits(micros / 1e6, "s");
}

std::string FormatRankList(std::span<const GlobalRank> ranks) {
  constexpr int kMostRuns = 8;
  std::string text;
  int runs = 0;
  for (size_t first = 0; first < ranks.size(); ++runs) {
    if (runs == kMostRuns) return fmt::format("{}, ... ({} in all)", text, ranks.size());
    size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + GlobalRank(1)) ++last;
    text += fmt::format("{}{}", runs > 0 ? ", " : "", ranks[first]);
    if (last > first) text += fmt::format("-{}", ranks[last]);
    first = last + 1;
  }
  return text;
}

std::string FormatRanks(std::span<const GlobalRank> ranks) {
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", FormatRankList(ranks));
}

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

size_t CharacterBoundary(std::string_view text, size_t at) {
  if (at >= text.size()) return text.size();
  while (at > 0 && (text[at] & 0xc0) == 0x80) --at;
  return at;
}

std::string Printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    if (length == 0) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else {
      safe += text.substr(0, length);
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return safe;
}

}  // namespace commreplay
