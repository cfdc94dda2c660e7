#ifndef COMMREPLAY_REPLAY_REPORT_TEXT_ANALYSIS_TEXT_H_
#define COMMREPLAY_REPLAY_REPORT_TEXT_ANALYSIS_TEXT_H_

#include <span>
#include <string>
#include <vector>

#include "replay/report/text/layout.h"
#include "replay/result/result.h"

namespace commreplay {

struct NamedBreakdown {
  // Such as "recorded".
  std::string name;
  const StepBreakdown* breakdown = nullptr;
};

// The headings, and then a row for each part of the step. Empty if no run has parts. With
// `shows_change` there are two runs, and a column for the difference.
std::vector<std::vector<std::string>> StepPartRows(std::span<const NamedBreakdown> runs,
                                                   bool shows_change);

// Each of these is a section, or nothing. `run` names the analysis, as in NamedBreakdown.

// `remark` follows the title.
std::string FormatStepParts(std::span<const NamedBreakdown> runs, std::string_view remark = "");
std::string FormatStepParts(const RunAnalyses& analyses, std::string_view document,
                            std::string_view remark = "");
std::string FormatDimensions(const StepBreakdown& breakdown, std::string_view run, Detail detail);
std::string FormatOrigins(const StepBreakdown& breakdown, std::string_view run, Detail detail);
std::string FormatBandwidthCheck(const RunAnalysis& analysis, std::string_view run, Detail detail);
std::string FormatLikeGroups(const RunAnalysis& analysis, std::string_view run, Detail detail);

// Items of a list.
std::string FormatAwaitedRanks(const StepBreakdown& breakdown);

// The cells for the expected bus bandwidth, and for the measured one's part of it.
std::vector<std::string> ExpectationCells(const std::optional<Expectation>& expected,
                                          double bus_gbps);
// A sentence for below a table with such cells.
std::string DescribeExpectations(const KnownMachine& machine);

// "12", or "0.5" for a call in every other step.
std::string FormatCallsInStep(double calls);
// Cut in the middle if it is long, unless all is wanted.
std::string OriginCell(std::string_view origin, Detail detail);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TEXT_ANALYSIS_TEXT_H_
