#include "trace_schema/readers/nccl_log/log_line.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"

namespace commreplay::nccl_log {
namespace {

template <typename Number>
std::optional<Number> Parse(std::string_view text, int base) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// Removes `separator` and the number after it from the end of `text`.
std::optional<int64_t> TakeLastNumber(std::string_view& text, std::string_view separator) {
  const size_t start = text.rfind(separator);
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view digits = text.substr(start + separator.size());
  text = text.substr(0, start);
  return Parse<int64_t>(digits, 10);
}

bool InHostName(char letter) {
  return absl::ascii_isalnum(letter) || letter == '-' || letter == '.' || letter == '_';
}

// "10:00:00", in whatever date and brackets.
bool HoldsTimeOfDay(std::string_view text) {
  for (size_t at = text.find(':', 1); at < text.size() - 1; at = text.find(':', at + 1)) {
    if (absl::ascii_isdigit(text[at - 1]) && absl::ascii_isdigit(text[at + 1])) return true;
  }
  return false;
}

// A date, a time of day, or seconds as in "[ 12.345]".
bool IsTimestamp(std::string_view word) {
  const bool is_numeric = word.find_first_not_of("[0123456789.-/] ") == word.npos;
  return HoldsTimeOfDay(word) ||
         (is_numeric && (word.find('.') != word.npos || std::ranges::count(word, '-') == 2 ||
                         std::ranges::count(word, '/') == 2));
}

// `word` includes its closing bracket or the space after it, and `rest` follows it.
bool LooksLikeLabel(std::string_view word, std::string_view rest) {
  if (word.starts_with('(')) return word.find("pid=") != word.npos;
  // Not "[Epoch 3]" or "[3/100]".
  if (word.starts_with('[')) {
    const bool is_fraction =
        word.find('/') != word.npos && word.find_first_not_of("[0123456789/]") == word.npos;
    return word.find(' ') == word.npos && !is_fraction;
  }
  // "3: " of srun or "node-3: " of pdsh, but not "Training: ".
  if (word.ends_with(": ")) return word.find_first_of("0123456789") != word.npos;
  const size_t next = rest.find_first_not_of(' ');
  return next != rest.npos && rest[next] == '|' && word.find('%') == word.npos;
}

}  // namespace

std::optional<LogLine> ParseLogLine(std::string_view line) {
  const size_t marker = line.find(kInfoMarker);
  if (marker == std::string_view::npos) return std::nullopt;
  std::string_view prefix = line.substr(0, marker);
  const std::optional<int64_t> device = TakeLastNumber(prefix, " [");
  const std::optional<int64_t> thread = TakeLastNumber(prefix, ":");
  const std::optional<int64_t> pid = TakeLastNumber(prefix, ":");
  if (!device || !thread || !pid) return std::nullopt;
  const auto before_host = std::find_if_not(prefix.rbegin(), prefix.rend(), InHostName);
  const size_t host_start = prefix.rend() - before_host;
  return LogLine{prefix.substr(host_start), *pid, *device, line.substr(marker + kInfoMarker.size()),
                 prefix.substr(0, host_start)};
}

bool IsRepeatedByRay(std::string_view line) {
  const size_t start = line.find(" [repeated ");
  return start != std::string_view::npos &&
         line.find("x across cluster]", start) != std::string_view::npos;
}

std::string_view LogLine::LauncherTag() const {
  constexpr size_t kLongestTag = 128;
  for (std::string_view rest = prefix.substr(0, kLongestTag); !rest.empty();) {
    const char last = rest[0] == '[' ? ']' : rest[0] == '(' ? ')' : ' ';
    const std::string_view word = rest.substr(0, std::min(rest.find(last), rest.size() - 1) + 1);
    rest.remove_prefix(word.size());
    if (word != " " && !IsTimestamp(word)) return LooksLikeLabel(word, rest) ? word : "";
  }
  return "";
}

std::optional<std::string_view> LogLine::Field(std::string_view keyword) const {
  for (size_t at = message.find(keyword); at != std::string_view::npos;
       at = message.find(keyword, at + 1)) {
    const std::string_view rest = message.substr(at + keyword.size());
    const bool starts_word = at == 0 || message[at - 1] == ' ' || message[at - 1] == '[';
    if (starts_word && (rest.starts_with(' ') || rest.starts_with('='))) {
      return rest.substr(1, rest.find_first_of(" ]\r", 1) - 1);
    }
  }
  return std::nullopt;
}

std::optional<int64_t> LogLine::Number(std::string_view keyword) const {
  return Parse<int64_t>(Field(keyword).value_or(""), 10);
}

std::optional<uint64_t> LogLine::Address(std::string_view keyword) const {
  std::string_view text = Field(keyword).value_or("");
  if (text == "(nil)") return 0;
  if (text.starts_with("0x")) text.remove_prefix(2);
  return Parse<uint64_t>(text, 16);
}

}  // namespace commreplay::nccl_log
