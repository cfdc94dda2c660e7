#include "replay/report/text/table.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "trace_schema/model/text.h"

namespace commreplay {

Table::Table(const std::vector<Column>& columns) : rows_(1), highlights_(1) {
  for (const Column& column : columns) {
    aligns_.push_back(column.align);
    rows_.front().push_back(column.heading);
  }
}

void Table::AddRow(std::vector<std::string> cells, std::optional<Highlight> highlight) {
  highlights_.push_back(highlight);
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
    for (const auto& row : rows_) width = std::max(width, WidthOf(row[column]));
    for (size_t row = 0; row < rows_.size(); ++row) {
      std::string cell = rows_[row][column];
      const std::string padding(width - WidthOf(cell), ' ');
      if (const auto& highlight = highlights_[row]; highlight && highlight->column == column) {
        cell = Styled(highlight->style, cell);
      }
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

}  // namespace commreplay
