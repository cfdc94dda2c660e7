#ifndef COMMREPLAY_REPLAY_BACKENDS_SETTINGS_SETTING_H_
#define COMMREPLAY_REPLAY_BACKENDS_SETTINGS_SETTING_H_

#include <optional>
#include <string>

namespace commreplay {

// One setting of a library on one rank: what was asked for, and what came of it.
struct Setting {
  // As a variable: "NCCL_BUFFSIZE", "OMPI_MCA_btl".
  std::string name;
  std::string requested;
  // What the library makes of it. Absent if it has no effect.
  std::optional<std::string> effective;
  // "--env", "environment", or the path of a file.
  std::string source;
  // The library itself gave `effective`. Otherwise it follows from the library's known rules.
  bool confirmed = false;

  friend bool operator==(const Setting&, const Setting&) = default;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_SETTINGS_SETTING_H_
