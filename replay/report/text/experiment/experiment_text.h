#ifndef COMMREPLAY_REPLAY_REPORT_TEXT_EXPERIMENT_EXPERIMENT_TEXT_H_
#define COMMREPLAY_REPLAY_REPORT_TEXT_EXPERIMENT_EXPERIMENT_TEXT_H_

#include <string>
#include <string_view>
#include <vector>
#include "replay/report/text/table.h"
#include "replay/result/experiment/regression.h"
#include "replay/result/experiment/tuning.h"

namespace commreplay {

inline constexpr std::string_view kMarkdownName = "summary.md";
inline constexpr std::string_view kJunitName = "junit.xml";

// For a terminal.
std::string FormatComparison(const Comparison& comparison, Detail detail);
std::string FormatRegression(const Regression& regression, Detail detail);

// For a pull request.
std::string MarkdownOf(const Comparison& comparison);
std::string MarkdownOf(const Regression& regression);

// A test case for each candidate: slower is a failure, inconclusive is skipped, and an error is an
// error.
std::string JunitOf(const Comparison& comparison);
std::string JunitOf(const Regression& regression);

// For a paragraph, a heading or a table's cell. It can make no link, mention, tag or formula.
std::string MarkdownText(std::string_view text);

// The first row holds the headings. Cells are plain text.
std::string MarkdownTable(const std::vector<std::vector<std::string>>& rows);

// For an element's content or an attribute's value.
std::string XmlText(std::string_view text);

std::string FormatTuning(const Tuning& tuning, Detail detail);

// For a dry run: the space, and what a search of it would take.
std::string FormatSpace(const TuningPlan& plan, Detail detail);

// What the terminal and the page both say. Names are as they are, and not yet safe for any format.

// "12 points".
std::string DescribeSpace(const TuningPlan& plan);
std::string DescribeSearch(const Tuning& tuning);
// That behind the recommended rules, or else that of the default. Null if it has no times.
const Exploration* ShownExploration(const Tuning& tuning);
// There is one to show.
std::string DescribeExploration(const Tuning& tuning);
// Empty if there are none.
std::string DescribeSizeRules(const Tuning& tuning);
std::string WarnOfWrongData(const std::string& variant);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TEXT_EXPERIMENT_EXPERIMENT_TEXT_H_
