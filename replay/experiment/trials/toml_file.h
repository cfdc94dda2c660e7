#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_TOML_FILE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_TOML_FILE_H_

#include <filesystem>

#include "absl/status/statusor.h"
#include "toml++/toml.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

// In UTF-8 or UTF-16, of at most 1 MiB. Errors name the file and the line. The header is heavy.
inline absl::StatusOr<toml::table> ReadTomlFile(const std::filesystem::path& path) {
  CR_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path, size_t{1} << 20));
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    return InputError("{}:{}: {}; the file must be TOML, with texts in quotes",
                      Printable(path.string()), error.source().begin.line,
                      Printable(error.description()));
  }
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_TOML_FILE_H_
