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
#include "trace_schema/model/note_codes.h"

namespace commreplay {

// Something wrong with a setting. Its texts are safe for a terminal.
struct SettingFinding {
  NoteCode code = NoteCode::kSettingMisread;
  // The run would fail, hang or corrupt data.
  bool fatal = false;
  // The variable.
  std::string name;
  // As in Setting. Empty if the finding is about several ranks.
  std::string source;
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
SettingFinding FindingAbout(const Setting& setting, NoteCode code, std::string_view problem,
                            std::string_view remedy);

// Adds the notes to `notes`, and returns the errors as one InputError.
absl::Status ReportFindings(std::span<const SettingFinding> findings, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_SETTINGS_FINDING_H_
