#ifndef COMMREPLAY_REPLAY_REPORT_COMPARISON_COMPARISON_TABLES_H_
#define COMMREPLAY_REPLAY_REPORT_COMPARISON_COMPARISON_TABLES_H_

#include <span>
#include <string>
#include <vector>

#include "replay/report/comparison/comparison_report.h"

// What the terminal and Markdown both show, as plain text.

namespace commreplay {

struct TitledTable {
  std::string title;
  // The first row holds the headings.
  std::vector<std::vector<std::string>> rows;
  std::vector<Table::Align> aligns;
};

// One row for each candidate.
TitledTable VerdictTable(std::span<const NamedComparison> comparisons);

// The classes and the environment. Tables without rows are left out.
std::vector<TitledTable> DetailTables(const Comparison& comparison, Detail detail);

// `more`, then the notes that all comparisons with figures have.
Notes SharedNotes(std::span<const NamedComparison> comparisons, const Notes& more);
Notes OwnNotes(const Comparison& comparison, const Notes& shared);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_COMPARISON_COMPARISON_TABLES_H_
