#include "fmt/format.h"
#include "replay/report/comparison/comparison_report.h"
#include "replay/report/comparison/comparison_tables.h"

namespace commreplay {
namespace {

constexpr size_t kMostNotesShown = 8;

std::string Percent(double fraction) { return fmt::format("{:.4g}%", 100 * fraction); }

// "the step changes by +12.0% (95% interval +9.1% to +15.0%)".
std::string Evidence(const Comparison& comparison, const RatioEstimate& step) {
  const std::string change =
      fmt::format("the {} changes by {}", comparison.quantity, FormatChange(step.ratio));
  if (!step.low || !step.high) return change + ", from too few launches for an interval";
  if (comparison.method == Method::kAllowance) {
    return fmt::format("{} ({}, allowing {} for noise between launches)", change,
                       FormatInterval(step), Percent(comparison.rule.launch_noise));
  }
  return fmt::format("{} ({} interval {})", change, Percent(1 - comparison.rule.error_rate),
                     FormatInterval(step));
}

std::string Render(const TitledTable& titled) {
  std::vector<Table::Column> columns;
  for (size_t column = 0; column < titled.aligns.size(); ++column) {
    columns.push_back({titled.rows.front()[column], titled.aligns[column]});
  }
  Table table(columns);
  for (const auto& row : std::span(titled.rows).subspan(1)) table.AddRow(row);
  return "\n" + titled.title + (titled.title.empty() ? "" : "\n") + table.Render();
}

}  // namespace

std::string FormatChange(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

std::string FormatInterval(const RatioEstimate& estimate) {
  if (!estimate.low || !estimate.high) return std::string(kMissing);
  return FormatChange(*estimate.low) + " to " + FormatChange(*estimate.high);
}

std::string Answer(const NamedComparison& named) {
  const auto& [baseline, candidate, comparison, error] = named;
  if (error)
    return fmt::format("{} could not be compared with {}: {}", candidate, baseline, *error);
  if (!comparison.step) {
    return fmt::format("Nothing was measured that compares {} with {}.", candidate, baseline);
  }
  if (comparison.method == Method::kIdentical) {
    return fmt::format("{} is the same as {}: they hold the same launches.", candidate, baseline);
  }
  const std::string threshold = Percent(comparison.rule.threshold);
  const std::string evidence = Evidence(comparison, *comparison.step);
  if (comparison.verdict == Verdict::kInconclusive) {
    return fmt::format("Whether {} differs from {} by more than {} is inconclusive: {}.", candidate,
                       baseline, threshold, evidence);
  }
  if (comparison.verdict == Verdict::kSame) {
    return fmt::format("{} is the same as {}, within {}: {}.", candidate, baseline, threshold,
                       evidence);
  }
  return fmt::format("{} is {} than {} by more than {}: {}.", candidate, Name(comparison.verdict),
                     baseline, threshold, evidence);
}

std::string FormatComparisons(std::span<const NamedComparison> comparisons, Detail detail,
                              const Notes& more_notes) {
  const size_t most_notes = detail == Detail::kAll ? SIZE_MAX : kMostNotesShown;
  const Notes shared = SharedNotes(comparisons, more_notes);
  std::string text;
  for (const NamedComparison& named : comparisons) text += Wrapped("", Answer(named));
  if (!comparisons.empty()) text += Render(VerdictTable(comparisons));
  for (const NamedComparison& named : comparisons) {
    std::string details;
    for (const TitledTable& table : DetailTables(named.comparison, detail))
      details += Render(table);
    details += FormatNotes(OwnNotes(named.comparison, shared), most_notes);
    if (comparisons.size() > 1 && !details.empty()) text += "\n" + Wrapped("== ", named.candidate);
    text += details;
  }
  if (comparisons.size() > 1 && !shared.empty()) text += "\n== All candidates\n";
  return text + FormatNotes(shared, most_notes);
}

}  // namespace commreplay
