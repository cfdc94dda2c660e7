#include "replay/backends/nccl/tuner_rules/spreadsheet.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <system_error>

namespace commreplay {
namespace {

constexpr size_t kAbsent = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";

// Outside comments, a rule file has a use for only these characters beyond ASCII.
struct Equivalent {
  char16_t utf16 = 0;
  std::string_view utf8;
  std::string_view ascii;
};
constexpr std::array<Equivalent, 5> kEquivalents = {{
    {0xFEFF, "\xEF\xBB\xBF", ""},   // A byte order mark, on any line since files get joined.
    {0x00A0, "\xC2\xA0", " "},      // A no-break space,
    {0x202F, "\xE2\x80\xAF", " "},  // and a narrow one.
    {0x2019, "\xE2\x80\x99", "'"},
    {0x2212, "\xE2\x88\x92", "-"},
}};

std::string FromUtf16(std::string_view bytes, bool big_endian) {
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const int unit = static_cast<unsigned char>(bytes[at + (big_endian ? 0 : 1)]) << 8 |
                     static_cast<unsigned char>(bytes[at + (big_endian ? 1 : 0)]);
    const auto* const known = std::ranges::find(kEquivalents, unit, &Equivalent::utf16);
    if (known != kEquivalents.end()) {
      text += known->ascii;
    } else {
      text += unit < 0x80 ? static_cast<char>(unit) : '?';
    }
  }
  return bytes.size() % 2 == 0 ? text : text + '\0';
}

std::string FromUtf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const auto* const known = std::ranges::find_if(
        kEquivalents, [&](const Equivalent& each) { return bytes.starts_with(each.utf8); });
    text += known == kEquivalents.end() ? bytes.substr(0, 1) : known->ascii;
    bytes.remove_prefix(known == kEquivalents.end() ? 1 : known->utf8.size());
  }
  return text;
}

std::string_view Trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t");
  if (first == kAbsent) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

std::string_view Unquoted(std::string_view cell) {
  cell = Trimmed(cell);
  const bool quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
  return quoted ? Trimmed(cell.substr(1, cell.size() - 2)) : cell;
}

// The one after the first cell, since a later comma may be a decimal one. Tabs may also just pad.
char SeparatorOf(std::string_view line, std::string_view separators) {
  line = Trimmed(line);
  const size_t first = line.find_first_of(separators);
  if (first == kAbsent) return separators.front();
  const std::string_view rest = Trimmed(line.substr(first));
  return !rest.empty() && separators.find(rest.front()) != kAbsent ? rest.front() : line[first];
}

std::vector<std::string_view> SplitCells(std::string_view line, char separator) {
  std::vector<std::string_view> cells;
  size_t start = 0;
  bool in_quotes = false;
  for (size_t i = 0; i <= line.size(); ++i) {
    if (i == line.size() || (line[i] == separator && !in_quotes)) {
      cells.push_back(Unquoted(line.substr(start, i - start)));
      start = i + 1;
    } else if (line[i] == '"') {
      in_quotes = !in_quotes;
    }
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

// A formula that failed leaves a cell that starts with # too, and must not drop the rest of a rule.
size_t FindComment(std::string_view line) {
  constexpr std::array<std::string_view, 7> kErrors = {"#REF!",  "#N/A",  "#VALUE!", "#DIV/0!",
                                                       "#NAME?", "#NUM!", "#NULL!"};
  size_t at = line.find('#');
  const auto is_here = [&](std::string_view error) { return line.substr(at).starts_with(error); };
  while (at != kAbsent && std::ranges::any_of(kErrors, is_here)) at = line.find('#', at + 1);
  return at;
}

bool IsDigits(std::string_view text) { return text.find_first_not_of(kDigits) == kAbsent; }

std::optional<uint64_t> FromDigits(std::string_view digits) {
  uint64_t number = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

// Takes the signs between thousands out of `number`. A lone point or comma could be a decimal one.
std::optional<std::string> Ungrouped(std::string_view number) {
  constexpr size_t kGroup = 3;
  const size_t first = number.find_first_not_of(kDigits);
  if (first == 0 || first > kGroup || number.front() == '0') return std::string(number);
  const char sign = number[first];
  if (std::string_view(".,' ").find(sign) == kAbsent) return std::string(number);
  std::string digits(number.substr(0, first));
  std::string_view rest = number.substr(first);
  while (rest.starts_with(sign) &&
         std::min(rest.find_first_not_of(kDigits, 1), rest.size()) == kGroup + 1) {
    digits += rest.substr(1, kGroup);
    rest.remove_prefix(kGroup + 1);
  }
  if (digits.size() == first) return std::string(number);
  const bool is_lone = digits.size() == first + kGroup && rest.empty();
  if (rest.starts_with(sign) || (is_lone && (sign == '.' || sign == ','))) return std::nullopt;
  return digits.append(rest);
}

}  // namespace

SpreadsheetRows::SpreadsheetRows(std::string_view bytes) {
  const bool big_endian = bytes.starts_with("\xFE\xFF");
  text_ =
      big_endian || bytes.starts_with("\xFF\xFE") ? FromUtf16(bytes, big_endian) : FromUtf8(bytes);
}

std::vector<std::string_view> SpreadsheetRows::Next() {
  constexpr std::string_view kDeclaration = "sep=";
  const std::string_view line = NextLine();
  std::string_view start = Trimmed(line);
  if (start.starts_with('"')) start.remove_prefix(1);
  if (FindComment(start) == 0) return {};
  if (start.starts_with(kDeclaration) || start.starts_with("SEP=")) {
    const std::string_view declared = start.substr(kDeclaration.size(), 1);
    if (declared != "\"") separators_ += declared;
    return {};
  }
  const std::string_view cells = line.substr(0, FindComment(line));
  std::vector<std::string_view> row = SplitCells(cells, SeparatorOf(cells, separators_));
  // A comment in a cell of its own is quoted like any other.
  if (cells.size() < line.size() && !row.empty() && row.back() == "\"") row.pop_back();
  while (!row.empty() && row.back().empty()) row.pop_back();
  return row;
}

std::string_view SpreadsheetRows::NextLine() {
  const std::string_view rest = std::string_view(text_).substr(next_);
  const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
  next_ += line.size() + (rest.substr(line.size()).starts_with("\r\n") ? 2 : 1);
  return line;
}

std::optional<uint64_t> CellAsWholeNumber(std::string_view cell) {
  if (cell.starts_with('+')) cell.remove_prefix(1);
  const size_t e = cell.find_first_of("eE");
  const std::optional<std::string> mantissa =
      e == kAbsent ? Ungrouped(cell) : std::string(cell.substr(0, e));
  std::string_view power = e == kAbsent ? "0" : cell.substr(e + 1);
  if (power.starts_with('+')) power.remove_prefix(1);
  const std::optional<uint64_t> shift = FromDigits(power);
  if (!mantissa || !shift) return std::nullopt;

  const size_t point = std::min(mantissa->find_first_of(".,"), mantissa->size());
  const std::string whole = mantissa->substr(0, point);
  const std::string fraction = mantissa->substr(std::min(point + 1, mantissa->size()));
  // Digits that stop short of the units were rounded, for all that the file shows.
  if (whole.empty() || !IsDigits(fraction) || *shift > fraction.size() ||
      fraction.find_first_not_of('0', *shift) != kAbsent) {
    return std::nullopt;
  }
  return FromDigits(whole + fraction.substr(0, *shift));
}

bool CellIsMinusOne(std::string_view cell) {
  // It is the only negative number, so -1.000 has one reading.
  return cell.starts_with('-') &&
         (CellAsWholeNumber(cell.substr(1)) == 1 || cell == "-1.000" || cell == "-1,000");
}

}  // namespace commreplay
