#include "trace_schema/io/json/scanner.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "fmt/format.h"
#include "trace_schema/io/io_limits.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr int kEnd = JsonCursor::kEnd;
constexpr int64_t kExcerptBytes = 24;

// Searches for the ends of raw strings may read the document this many times over, after a free
// allowance. That keeps repair linear in time.
constexpr int64_t kMaxRereads = 8;
constexpr int64_t kFreeRereadBytes = int64_t{4} << 20;

bool IsDigit(int c) { return c >= '0' && c <= '9'; }

bool IsWordByte(int c) {
  return IsDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '-' || c == '+' ||
         c == '.';
}

// Values with the same class may be neighbours in a list that lost a comma. Others are more likely
// the remains of a cut element and the start of the next.
int ValueClass(int first_byte) { return IsWordByte(first_byte) ? '0' : first_byte; }

enum class NumberForm { kNone, kInteger, kReal };

NumberForm FormOf(std::string_view word) {
  const auto take = [&](std::string_view options) {
    const bool found = !word.empty() && options.find(word.front()) != options.npos;
    if (found) word.remove_prefix(1);
    return found;
  };
  const auto take_digits = [&] {
    const size_t before = word.size();
    while (!word.empty() && IsDigit(word.front())) word.remove_prefix(1);
    return word.size() < before;
  };
  take("-");
  if (!take("0") && !take_digits()) return NumberForm::kNone;
  if (word.empty()) return NumberForm::kInteger;
  if (take(".") && !take_digits()) return NumberForm::kNone;
  if (take("eE")) {
    take("+-");
    if (!take_digits()) return NumberForm::kNone;
  }
  return word.empty() ? NumberForm::kReal : NumberForm::kNone;
}

template <typename Integer>
bool Fits(std::string_view digits) {
  Integer value = 0;
  return std::from_chars(digits.data(), digits.data() + digits.size(), value).ec == std::errc();
}

bool OverflowsDouble(std::string_view number) {
  double value = 0;
  const auto result = absl::from_chars(number.data(), number.data() + number.size(), value);
  return result.ec != std::errc() && std::abs(value) > 1;
}

// The string that PyTorch writes today for a bare NaN or infinity, or nothing for any other word.
std::string_view QuotedNonFinite(std::string_view word) {
  const bool negative = word.starts_with('-');
  if (negative || word.starts_with('+')) word.remove_prefix(1);
  const std::string lower = absl::AsciiStrToLower(std::string(word));
  if (lower == "nan") return R"("nan")";
  if (lower == "inf" || lower == "infinity") return negative ? R"("-inf")" : R"("inf")";
  return {};
}

}  // namespace

JsonScanner::Next JsonScanner::ScanSeparator(char close, Separators& separators) {
  const int c = Peek();
  if (c == ',') {
    if (separators.after_comma || !separators.after_item) {
      repairs_.Add(JsonRepair::kStrayComma, position_);
    }
    separators.after_comma = true;
    Advance();
    return Next::kComma;
  }
  if (c == close) {
    if (separators.after_comma && separators.after_item) {
      repairs_.Add(JsonRepair::kStrayComma, position_);
    }
    Advance();
    return Next::kClose;
  }
  if (c != kEnd && separators.after_item && !separators.after_comma) {
    // Only where something can start, so that salvage does not report a repair at the fault.
    if (c == '"' || c == '{' || c == '[' || IsWordByte(c)) {
      repairs_.Add(JsonRepair::kMissingComma, position_);
    }
  }
  separators = {.after_item = true};
  return Next::kItem;
}

bool JsonScanner::ScanKey(std::string& out) {
  if (Peek() != '"') return FailExpecting("a key");
  const std::optional<int64_t> close = FindUnescapedQuote(cursor_, position_);
  if (!close) return FailAtEnd();
  if (!AppendString(*close, out)) return false;
  if (Peek() != ':') return FailExpecting("a colon");
  Advance();
  return true;
}

bool JsonScanner::ScanValue(JsonParent parent, std::string& out) {
  return ScanNested(parent, 0, out);
}

bool JsonScanner::SkipValue(JsonParent parent) {
  std::string discarded;
  skipping_ = true;
  const bool scanned = ScanNested(parent, 0, discarded);
  skipping_ = false;
  return scanned;
}

bool JsonScanner::ScanNested(JsonParent parent, int depth, std::string& out) {
  const int c = Peek();
  if (skipping_) {
    cursor_.Release(position_);
    out.clear();
  }
  if (c == '"') return ScanString(parent, out);
  if (c == '{' || c == '[') {
    if (depth == kMaxJsonDepth) return Fail(JsonFault::Kind::kTooDeep, position_);
    return c == '{' ? ScanObject(depth + 1, out) : ScanArray(depth + 1, out);
  }
  if (parent == JsonParent::kObject && (c == ',' || c == '}')) {
    repairs_.Add(JsonRepair::kMissingValue, position_);
    out += "null";
    return true;
  }
  return ScanWord(out);
}

bool JsonScanner::ScanArray(int depth, std::string& out) {
  Advance();
  out += '[';
  Separators separators;
  int previous_class = 0;
  while (true) {
    const Separators before = separators;
    const Next next = ScanSeparator(']', separators);
    if (next == Next::kClose) break;
    if (next == Next::kComma) continue;
    const int value_class = ValueClass(Peek());
    if (before.after_item) {
      if (!before.after_comma && value_class != previous_class) return FailExpecting("a comma");
      out += ',';
    }
    previous_class = value_class;
    if (!ScanNested(JsonParent::kArray, depth, out)) return false;
  }
  out += ']';
  return true;
}

bool JsonScanner::ScanObject(int depth, std::string& out) {
  Advance();
  out += '{';
  Separators separators;
  while (true) {
    const bool first = !separators.after_item;
    const Next next = ScanSeparator('}', separators);
    if (next == Next::kClose) break;
    if (next == Next::kComma) continue;
    if (!first) out += ',';
    if (!ScanKey(out)) return false;
    out += ':';
    if (!ScanNested(JsonParent::kObject, depth, out)) return false;
  }
  out += '}';
  return true;
}

bool JsonScanner::ScanString(JsonParent parent, std::string& out) {
  const std::optional<int64_t> quote = FindUnescapedQuote(cursor_, position_);
  if (!quote) return FailAtEnd();
  if (CanCloseString(cursor_, *quote, parent) ||
      wasted_bytes_ > kFreeRereadBytes + kMaxRereads * position_) {
    return AppendString(*quote, out);
  }
  const RawStringEnd end = FindRawStringEnd(cursor_, position_, parent);
  // Without a better end, the fault is reported at what follows the first.
  const int64_t close = end.quote.value_or(*quote);
  wasted_bytes_ += std::max(end.searched_to, *quote) - close;
  return AppendString(close, out);
}

bool JsonScanner::AppendString(int64_t close, std::string& out) {
  // `out` may hold a window of earlier elements too, and escapes take more room than raw bytes.
  constexpr size_t kMaxOutput = 2 * kMaxJsonValueBytes;
  AppendRepairedString(cursor_.Slice(position_ + 1, close), position_ + 1, kMaxOutput, out,
                       repairs_);
  if (out.size() > kMaxOutput) return Fail(JsonFault::Kind::kTooLarge, cursor_.released());
  position_ = close + 1;
  return true;
}

bool JsonScanner::ScanWord(std::string& out) {
  int64_t end = position_;
  while (IsWordByte(cursor_.At(end))) ++end;
  // A number at the very end may have lost digits.
  if (cursor_.At(end) == kEnd) return FailAtEnd();
  const std::string_view word = cursor_.Slice(position_, end);
  const NumberForm form = FormOf(word);
  if (word == "true" || word == "false" || word == "null" ||
      (form == NumberForm::kInteger && (Fits<int64_t>(word) || Fits<uint64_t>(word)))) {
    out += word;
  } else if (form == NumberForm::kNone || OverflowsDouble(word)) {
    const std::string_view infinity = word.starts_with('-') ? "-inf" : "inf";
    const std::string_view quoted = QuotedNonFinite(form == NumberForm::kNone ? word : infinity);
    if (quoted.empty()) return FailExpecting("a value");
    repairs_.Add(JsonRepair::kNonFiniteNumber, position_);
    out += quoted;
  } else {
    out += word;
    if (form == NumberForm::kInteger) {
      repairs_.Add(JsonRepair::kHugeInteger, position_);
      out += ".0";
    }
  }
  position_ = end;
  return true;
}

bool JsonScanner::FailExpecting(std::string_view expected) {
  if (cursor_.At(position_) == kEnd) return FailAtEnd();
  int64_t end = position_ + 1;
  while (end - position_ < kExcerptBytes && cursor_.At(end) != kEnd && cursor_.At(end) != '\n') {
    ++end;
  }
  fault_ = {
      JsonFault::Kind::kSyntax, position_,
      fmt::format("expected {}, found `{}`", expected, Printable(cursor_.Slice(position_, end)))};
  return false;
}

bool JsonScanner::Fail(JsonFault::Kind kind, int64_t offset) {
  fault_ = {kind, offset};
  return false;
}

bool JsonScanner::FailAtEnd() {
  return cursor_.overflowed() ? Fail(JsonFault::Kind::kTooLarge, cursor_.released())
                              : Fail(JsonFault::Kind::kCutShort, cursor_.fetched_end());
}

}  // namespace commreplay
