#ifndef COMMREPLAY_REPLAY_REPORT_EXPORT_EXPORTS_H_
#define COMMREPLAY_REPLAY_REPORT_EXPORT_EXPORTS_H_

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>
#include "fmt/format.h"
#include "replay/result/experiment/regression.h"
#include "replay/result/experiment/tuning.h"
#include "replay/result/prediction.h"
#include "replay/result/result.h"
#include "replay/result/sweep_result.h"

namespace commreplay {

struct ExportedFile {
  std::string name;
  std::string bytes;
};

// The tables of a stored document, but for that of its notes.
std::vector<ExportedFile> CsvTablesOf(const Result& result);
std::vector<ExportedFile> CsvTablesOf(const Prediction& prediction);
std::vector<ExportedFile> CsvTablesOf(const SweepResult& sweep);

// The parts of a step, its dimensions and its origins, for each run by its name.
void AddBreakdownTables(const std::vector<std::pair<std::string_view, const StepBreakdown*>>& runs,
                        std::vector<ExportedFile>& files);

ExportedFile CsvTableOf(const Notes& notes);
ExportedFile CsvTableOf(const std::vector<Trial>& trials);

inline std::optional<std::string_view> CellUnlessEmpty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

// Text stays text in a spreadsheet, and a missing figure is an empty cell.
class CsvTable {
 public:
  // `headings` has commas between them.
  CsvTable(std::string name, std::string headings) : file_{std::move(name), std::move(headings)} {}

  // Begins a row.
  template <typename... Cells>
  void Add(const Cells&... cells) {
    separator_ = '\n';
    Extend(cells...);
  }

  // Goes on with the last row.
  template <typename... Cells>
  void Extend(const Cells&... cells) {
    ((file_.bytes += std::exchange(separator_, ','), file_.bytes += Cell(cells)), ...);
  }

  ExportedFile Finish() { return {std::move(file_.name), std::move(file_.bytes += '\n')}; }

 private:
  template <typename T>
  static std::string Cell(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      return TextCell(value);
    } else if constexpr (std::is_enum_v<T>) {
      return TextCell(Name(value));
    } else if constexpr (requires { value.has_value(); }) {
      return value ? Cell(*value) : "";
    } else {
      return fmt::format("{}", value);
    }
  }
  // Such as "RING/LL128/8; TREE/LL".
  static std::string Cell(const std::vector<AlgorithmChoice>& choices);
  static std::string TextCell(std::string_view text);

  ExportedFile file_;
  char separator_ = '\n';
};

std::vector<ExportedFile> CsvTablesOf(const CompareResult& comparison);
std::vector<ExportedFile> CsvTablesOf(const Regression& regression);
std::vector<ExportedFile> CsvTablesOf(const Tuning& tuning);

// The recording beside a replay or a prediction, as `document` says, in Perfetto's own format.
// Unlike its JSON, that keeps nanoseconds exact and tracks in order.
std::string PerfettoTrace(const Result& result, std::string_view document, const Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_EXPORT_EXPORTS_H_
