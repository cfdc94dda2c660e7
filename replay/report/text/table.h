#ifndef COMMREPLAY_REPLAY_REPORT_TEXT_TABLE_H_
#define COMMREPLAY_REPLAY_REPORT_TEXT_TABLE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replay/report/text/layout.h"

namespace commreplay {

// Aligned columns of text. Cells may hold text from a trace.
class Table {
 public:
  enum class Align : uint8_t { kLeft, kRight };

  struct Column {
    std::string heading;
    Align align = Align::kRight;
  };

  // The cell of a row that stands out.
  struct Highlight {
    size_t column;
    Style style;
  };

  explicit Table(const std::vector<Column>& columns);

  void AddRow(std::vector<std::string> cells, std::optional<Highlight> highlight = std::nullopt);
  // Leaves out the columns that hold only kMissing.
  std::string Render() const;

 private:
  std::vector<Align> aligns_;
  // The headings come first.
  std::vector<std::vector<std::string>> rows_;
  std::vector<std::optional<Highlight>> highlights_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TEXT_TABLE_H_
