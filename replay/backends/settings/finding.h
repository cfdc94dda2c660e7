#ifndef COMMREPLAY_REPLAY_BACKENDS_SETTINGS_FINDING_H_
#define COMMREPLAY_REPLAY_BACKENDS_SETTINGS_FINDING_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "replay/backends/settings/setting.h"
#include "trace_schema/model/note.h"

namespace commreplay {

namespace note_kind {
// A library setting that does not do what it seems to, or that disturbs the run.
inline constexpr std::string_view kSetting = "setting";
}  // namespace note_kind

// Something wrong with a setting. Its texts are safe for a terminal.
struct SettingFinding {
  enum class Severity : uint8_t {
    kNote,   // The run can go on.
    kError,  // The run would fail, hang or corrupt data.
  };

  Severity severity = Severity::kNote;
  // The variable.
  std::string name;
  std::string message;
  std::string remedy;

  // "MESSAGE; REMEDY".
  std::string Text() const { return message + "; " + remedy; }
};

struct VettedSettings {
  std::vector<Setting> settings;
  std::vector<SettingFinding> findings;
};

// A finding that reads "NAME=VALUE (SOURCE) PROBLEM".
SettingFinding FindingAbout(const Setting& setting, std::string_view problem,
                            std::string_view remedy,
                            SettingFinding::Severity severity = SettingFinding::Severity::kNote);

// Adds the notes to `notes`, and returns the errors as one InputError.
absl::Status ReportFindings(std::span<const SettingFinding> findings, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_SETTINGS_FINDING_H_
