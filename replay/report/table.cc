#include "replay/report/table.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "fmt/format.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kLineWidth = 100;

bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }
size_t Width(std::string_view text) { return std::ranges::count_if(text, StartsCharacter); }

}  // namespace

Table::Table(const std::vector<Column>& columns) : rows_(1) {
  for (const Column& column : columns) {
    aligns_.push_back(column.align);
    rows_.front().push_back(column.heading);
  }
}

void Table::AddRow(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = Printable(cell);
  cells.resize(aligns_.size());
  rows_.push_back(std::move(cells));
}

std::string Table::Render() const {
  std::vector<std::string> lines(rows_.size());
  for (size_t column = 0; column < aligns_.size(); ++column) {
    const auto is_missing = [&](const auto& row) { return row[column] == kMissing; };
    if (std::ranges::all_of(std::span(rows_).subspan(1), is_missing)) continue;
    size_t width = 0;
    for (const auto& row : rows_) width = std::max(width, Width(row[column]));
    for (size_t row = 0; row < rows_.size(); ++row) {
      const std::string& cell = rows_[row][column];
      const std::string padding(width - Width(cell), ' ');
      lines[row] += "  " + (aligns_[column] == Align::kLeft ? cell + padding : padding + cell);
    }
  }
  std::string text;
  for (std::string& line : lines) {
    absl::StripTrailingAsciiWhitespace(&line);
    text += line + "\n";
  }
  return text;
}

std::string FormatTime(std::optional<double> micros) {
  return micros ? FormatMicros(*micros) : std::string(kMissing);
}

std::string FormatRatio(std::optional<double> ratio) {
  if (!ratio) return std::string(kMissing);
  return fmt::format("{:.{}f}x", *ratio, *ratio >= 99.95 ? 0 : *ratio >= 9.995 ? 1 : 2);
}

std::string CutNotice(size_t most, size_t total) {
  return most < total ? fmt::format(" ({} of {}; --all for the rest)", most, total) : "";
}

std::string Abbreviated(std::string_view name) {
  constexpr size_t kLongest = 16;
  if (name.size() <= kLongest) return std::string(name);
  size_t end = kLongest - 3;
  while (end > 0 && !StartsCharacter(name[end])) --end;
  return std::string(name.substr(0, end)) + "...";
}

std::string Wrapped(std::string_view prefix, std::string_view text) {
  std::string wrapped(prefix);
  size_t column = prefix.size();
  const std::vector<std::string> words = absl::StrSplit(Printable(text), ' ');
  for (const std::string& word : words) {
    if (column > prefix.size()) {
      const bool fits = column + 1 + Width(word) <= kLineWidth;
      wrapped += fits ? " " : "\n" + std::string(prefix.size(), ' ');
      column = fits ? column + 1 : prefix.size();
    }
    wrapped += word;
    column += Width(word);
  }
  return wrapped + "\n";
}

std::string FormatNotes(const Notes& notes, size_t most) {
  if (notes.empty()) return "";
  std::string text = "\nNotes\n";
  for (const Note& note : std::span(notes).first(std::min(notes.size(), most))) {
    text += Wrapped("  - ", note.message);
  }
  if (notes.size() > most) text += fmt::format("  and {} more (--all)\n", notes.size() - most);
  return text;
}

}  // namespace commreplay
