#ifndef COMMREPLAY_REPLAY_REPORT_COMPARISON_COMPARISON_REPORT_H_
#define COMMREPLAY_REPLAY_REPORT_COMPARISON_COMPARISON_REPORT_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "replay/analysis/comparison/comparison.h"
#include "replay/report/table.h"

namespace commreplay {

struct NamedComparison {
  std::string baseline;
  std::string candidate;
  Comparison comparison;
  // Why the candidate's trials failed. It then has no verdict.
  std::optional<std::string> error;
};

// One sentence. It holds the names as they are, so it is not yet safe for any format.
std::string Answer(const NamedComparison& named);

// "+12.3%".
std::string FormatChange(double ratio);
// "+9.1% to +15.0%", or kMissing without both bounds.
std::string FormatInterval(const RatioEstimate& estimate);

// For a terminal. In this and in Markdown, notes that all comparisons share come once, at the end,
// after `more_notes`.
std::string FormatComparisons(std::span<const NamedComparison> comparisons, Detail detail,
                              const Notes& more_notes = {});

// For a pull request. It opens with a heading of level 2; sections of level 3 may be appended.
std::string ComparisonsMarkdown(std::span<const NamedComparison> comparisons,
                                const Notes& more_notes = {});

// One test case for each: slower is a failure, inconclusive is skipped, and an error is an error.
std::string ComparisonsJunit(std::span<const NamedComparison> comparisons, std::string_view suite);

// The JSON document of `compare`.
std::string ComparisonDocument(const NamedComparison& named);

inline constexpr std::string_view kMarkdownName = "summary.md";
inline constexpr std::string_view kJunitName = "junit.xml";

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_COMPARISON_COMPARISON_REPORT_H_
