#include <vector>

#include "fmt/format.h"
#include "replay/report/comparison/markup.h"
#include "replay/report/regress/findings.h"
#include "replay/report/regress/regress_report.h"

namespace commreplay {
namespace {

struct Finding {
  std::string heading;
  std::string text;
  // A command line that follows the text, or empty.
  std::string command;
};

std::vector<Finding> FindingsOf(const Regression& regression) {
  std::vector<Finding> findings;
  for (const Outcome& outcome : regression.outcomes)
    findings.push_back({"Inconclusive", AdviceOn(outcome)});
  findings.push_back({"Bisection", BisectionAnswer(regression)});
  findings.push_back({"Reproducer", ReproducerAnswer(regression), regression.reproduce_command});
  std::erase_if(findings, [](const Finding& finding) { return finding.text.empty(); });
  return findings;
}

}  // namespace

std::string FormatRegression(const Regression& regression, Detail detail) {
  std::string text = FormatComparisons(NamedComparisons(regression), detail, regression.notes);
  for (const Finding& finding : FindingsOf(regression)) {
    text += fmt::format("\n{}\n{}", finding.heading, Wrapped("  ", finding.text));
    if (!finding.command.empty()) text += fmt::format("    {}\n", finding.command);
  }
  return text;
}

std::string RegressionMarkdown(const Regression& regression) {
  std::string text = ComparisonsMarkdown(NamedComparisons(regression), regression.notes);
  for (const Finding& finding : FindingsOf(regression)) {
    text += fmt::format("\n### {}\n\n{}\n", finding.heading, MarkdownText(finding.text));
    // Nothing on its one line can end an indented block.
    if (!finding.command.empty()) text += fmt::format("\n    {}\n", finding.command);
  }
  return text;
}

std::string RegressionJunit(const Regression& regression) {
  return ComparisonsJunit(NamedComparisons(regression), "commreplay.regress");
}

}  // namespace commreplay
