// Checks that whatever passes for a stored result or a journal of trials can be reported and
// compared, since the reports check no index themselves.

#include <cstdint>
#include <string>
#include <variant>

#include "replay/analysis/comparison/stored_comparison.h"
#include "replay/report/export/exports.h"
#include "replay/report/html/pages.h"
#include "replay/result/experiment/journal.h"
#include "tests/fuzz/input_file.h"

namespace commreplay {
namespace {

void Report(const StoredDocument& stored) {
  using Any = std::variant<Result, Prediction, SweepResult, CompareResult, Regression, Tuning>;
  const absl::StatusOr<Any> document = stored.Decode<Any>("");
  if (!document.ok()) return;
  std::visit([](const auto& each) { PageOf(each), CsvTablesOf(each); }, *document);
  if (const auto* result = std::get_if<Result>(&*document)) {
    PerfettoTrace(*result, Result::kDocument, result->notes);
  }
}

void Read(const std::string& path) {
  if (const auto trials = Journal::TrialsIn(path); trials.ok()) CsvTableOf(*trials);
  if (const auto stored = StoredDocument::Read(path); stored.ok()) Report(*stored);
  Notes notes;
  if (const auto launches = ReadLaunches(path, notes); launches.ok()) {
    CompareStored(*launches, *launches, {}).IgnoreError();
  }
}

}  // namespace
}  // namespace commreplay

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  commreplay::Read(commreplay::FileOfInput(data, size));
  return 0;
}
