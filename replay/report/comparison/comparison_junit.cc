#include <algorithm>

#include "absl/strings/str_split.h"
#include "fmt/format.h"
#include "replay/report/comparison/comparison_report.h"
#include "replay/report/comparison/markup.h"

namespace commreplay {
namespace {

// The element that marks the test case; empty if it passed.
std::string_view OutcomeOf(const NamedComparison& named) {
  if (named.error) return "error";
  if (named.comparison.verdict == Verdict::kSlower) return "failure";
  return named.comparison.verdict == Verdict::kInconclusive ? "skipped" : "";
}

std::string TestCase(const NamedComparison& named, std::string_view suite) {
  std::string text = fmt::format("    <testcase classname=\"{}\" name=\"{} against {}\">\n",
                                 XmlText(suite), XmlText(named.candidate), XmlText(named.baseline));
  if (const std::string_view outcome = OutcomeOf(named); !outcome.empty()) {
    text += fmt::format("      <{} message=\"{}\"/>\n", outcome, XmlText(Answer(named)));
  }
  text += "      <system-out>";
  const std::vector<std::string> lines =
      absl::StrSplit(FormatComparisons({&named, 1}, Detail::kSummary), '\n');
  for (const std::string& line : lines) text += XmlText(line) + "\n";
  return text + "      </system-out>\n    </testcase>\n";
}

}  // namespace

std::string ComparisonsJunit(std::span<const NamedComparison> comparisons, std::string_view suite) {
  const auto count = [&](std::string_view outcome) {
    return std::ranges::count(comparisons, outcome, OutcomeOf);
  };
  std::string text = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n",
      XmlText(suite), comparisons.size(), count("failure"), count("error"), count("skipped"));
  for (const NamedComparison& named : comparisons) text += TestCase(named, suite);
  return text + "  </testsuite>\n</testsuites>\n";
}

}  // namespace commreplay
