#include <algorithm>

#include "absl/strings/str_split.h"
#include "fmt/ranges.h"
#include "replay/doctor/diagnosis.h"
#include "replay/report/table.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

std::string FormatFinding(const Finding& finding) {
  std::string margin = fmt::format("{:<9}{:<10}", Name(finding.health), Name(finding.topic));
  std::vector<std::string> lines = absl::StrSplit(finding.text, '\n');
  if (!finding.ranks.empty()) lines.front().insert(0, FormatRanks(finding.ranks) + ": ");
  if (!finding.remedy.empty()) lines.push_back("Remedy: " + finding.remedy);
  std::string text;
  for (const std::string& line : lines) {
    const size_t indent = std::min(line.find_first_not_of(' '), line.size());
    text += Wrapped(margin + line.substr(0, indent), line.substr(indent));
    margin.assign(margin.size(), ' ');
  }
  return text;
}

std::string Conclusion(const Diagnosis& diagnosis) {
  const int problems = diagnosis.Count(Health::kProblem);
  const int warnings = diagnosis.Count(Health::kWarning);
  return fmt::format("{}{}{}.\n",
                     diagnosis.working.empty()
                         ? ""
                         : fmt::format("{} replays work. ", fmt::join(diagnosis.working, " and ")),
                     problems == 0 ? "No problems" : Counted(problems, "problem"),
                     warnings == 0 ? "" : ", " + Counted(warnings, "warning"));
}

}  // namespace

std::string FormatDiagnosis(const Diagnosis& diagnosis) {
  Findings findings = diagnosis.findings;
  std::ranges::stable_sort(findings, {}, &Finding::topic);
  std::string text;
  for (const Finding& finding : findings) text += FormatFinding(finding);
  return text + FormatNotes(diagnosis.notes) + "\n" + Conclusion(diagnosis);
}

}  // namespace commreplay
