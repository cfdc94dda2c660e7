#ifndef COMMREPLAY_REPLAY_BACKENDS_SETTINGS_SECRETS_H_
#define COMMREPLAY_REPLAY_BACKENDS_SETTINGS_SECRETS_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"

// What may be stored or printed of a variable. Results get published, and any variable that the
// libraries do not read may hold a password.

namespace commreplay {

// In place of what is left out, where no change has to be told.
inline constexpr std::string_view kHidden = "(hidden)";

// Whether it belongs to a communication library, a plugin of one, a GPU's driver or the loader.
bool IsReadByLibraries(std::string_view name);

// "(hidden:3fa2)". It has only 16 bits of a hash, on purpose: a whole hash would confirm the guess
// of a password, whereas one in 65,536 of all guesses fits this. As few changes go unnoticed.
std::string Fingerprint(std::string_view value);

// The form in which a variable's value is stored and printed: the value without credentials if the
// libraries read it, and else its fingerprint. A value such as 1 or true, which no fingerprint
// could hide, stays too, unless the name suggests a secret. Such a form is its own shown form.
std::string ShownValue(const std::string& name, const std::string& value);

// Refuses text that was copied from a report with a part left out.
absl::Status CheckNothingIsHidden(std::string_view text);

// `text` with `mark` for the user, password and query of each URL.
std::string WithoutUrlCredentials(std::string_view text, std::string_view mark = kHidden);

// Also for a user:password@host, and for the value of the first NAME=VALUE or "--name value" whose
// name suggests a secret. Where that value ends cannot be told, so all the rest is hidden.
std::string WithoutCredentials(std::string_view text, std::string_view mark = kHidden);

// Takes values that are known to be hidden out of messages and logs, which may quote anything.
class Redactor {
 public:
  void AddVariable(const std::string& name, const std::string& value);
  // One that the user did not give to us counts only if a library may log it, or it looks secret.
  void AddInheritedVariable(const std::string& name, const std::string& value);
  void AddWord(const std::string& word);

  // The credentials of all URLs go too.
  std::string Redacted(std::string_view text) const;

 private:
  std::map<std::string, std::string> replacements_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_SETTINGS_SECRETS_H_
