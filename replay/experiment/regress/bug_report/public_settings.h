#ifndef COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_PUBLIC_SETTINGS_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_PUBLIC_SETTINGS_H_

#include <string>
#include <string_view>

#include "replay/backends/settings/secrets.h"

namespace commreplay {

// Which variables a bug report may show. It is stricter than ShownValue, because a path, an address
// or a name is no secret to the user, but is none of a stranger's business.

// Whether it is a variable of a communication library or of the GPU's driver.
bool HasPublicName(std::string_view variable);

// `value` if it is a number or one of the library's own words, and otherwise kHidden.
std::string PublicValue(const std::string& variable, const std::string& value);

// Whether `text` has only letters, digits and `punctuation`, and no run of digits long enough for a
// MAC address or a GUID, which the names of some devices hold.
bool IsPlainText(std::string_view text, std::string_view punctuation);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_PUBLIC_SETTINGS_H_
