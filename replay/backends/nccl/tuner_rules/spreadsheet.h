#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_TUNER_RULES_SPREADSHEET_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_TUNER_RULES_SPREADSHEET_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// CSV as spreadsheets save it, with # for comments. It uses the standard library only.

namespace commreplay {

// The rows of a file whose first column holds words.
class SpreadsheetRows {
 public:
  // In UTF-8, or in UTF-16 with a byte order mark.
  explicit SpreadsheetRows(std::string_view bytes);

  bool is_text() const { return text_.find('\0') == std::string::npos; }
  bool done() const { return next_ >= text_.size(); }

  // The cells of the next line, without the empty ones at its end. They last as long as this.
  std::vector<std::string_view> Next();

 private:
  std::string_view NextLine();

  std::string text_;
  size_t next_ = 0;
  // A line such as "sep=|" adds one.
  std::string separators_ = ",;\t|";
};

// Reads 1048576, 1048576.0, 1048576,00, 1.048576E+06 and 1,048,576. Nothing for a number that is
// negative or not whole, that may have lost digits (1.05E+06), or that has two readings (1,000).
std::optional<uint64_t> CellAsWholeNumber(std::string_view cell);

bool CellIsMinusOne(std::string_view cell);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_TUNER_RULES_SPREADSHEET_H_
