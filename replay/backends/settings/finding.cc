#include "replay/backends/settings/finding.h"

#include "fmt/ranges.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

SettingFinding FindingAbout(const Setting& setting, std::string_view problem,
                            std::string_view remedy, SettingFinding::Severity severity) {
  return {.severity = severity,
          .name = Printable(setting.name),
          .message = Printable(fmt::format("{}={} ({}) {}", setting.name, setting.requested,
                                           setting.source, problem)),
          .remedy = Printable(remedy)};
}

absl::Status ReportFindings(std::span<const SettingFinding> findings, Notes& notes) {
  std::vector<std::string> errors;
  for (const SettingFinding& finding : findings) {
    if (finding.severity == SettingFinding::Severity::kError) {
      errors.push_back(finding.Text());
    } else {
      AddNote(notes, note_kind::kSetting, finding.Text());
    }
  }
  return errors.empty() ? absl::OkStatus() : InputError("{}", fmt::join(errors, "\n"));
}

}  // namespace commreplay
