#ifndef COMMREPLAY_REPLAY_REPORT_TABLE_H_
#define COMMREPLAY_REPLAY_REPORT_TABLE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace_schema/model/note.h"

namespace commreplay {

enum class Detail : uint8_t {
  kSummary,  // About one screen, with the worst deviations first.
  kAll,
};

// Aligned columns of text. Cells may hold text from a trace.
class Table {
 public:
  enum class Align : uint8_t { kLeft, kRight };

  struct Column {
    std::string heading;
    Align align = Align::kRight;
  };

  explicit Table(const std::vector<Column>& columns);

  void AddRow(std::vector<std::string> cells);
  // Leaves out the columns that hold only kMissing.
  std::string Render() const;

 private:
  std::vector<Align> aligns_;
  // The headings come first.
  std::vector<std::vector<std::string>> rows_;
};

// Stands for a figure that was not measured.
inline constexpr std::string_view kMissing = "-";

std::string FormatTime(std::optional<double> micros);
// "1.25x".
std::string FormatRatio(std::optional<double> ratio);
// For the heading of a table that has room for `most` of `total` rows; empty if all fit.
std::string CutNotice(size_t most, size_t total);
// Keeps the start of a long name, such as a hash.
std::string Abbreviated(std::string_view name);

// `text` made printable and broken at spaces, with `prefix` before the first line and as many
// spaces before the others.
std::string Wrapped(std::string_view prefix, std::string_view text);

// A heading and at most `most` of the notes; nothing if there are none.
std::string FormatNotes(const Notes& notes, size_t most = SIZE_MAX);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TABLE_H_
