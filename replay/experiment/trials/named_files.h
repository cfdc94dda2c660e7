#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_NAMED_FILES_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_NAMED_FILES_H_

#include <string>
#include <vector>

namespace commreplay {

struct ResolvedVariant;

// A file that can change what a launch measures, although no variable has changed.
struct NamedFile {
  // Its path, unless that is the value of a hidden variable.
  std::string label;
  std::string path;
  // Otherwise a variable of unknown meaning names it, and a launch may write it.
  bool is_only_read = false;
  bool may_hold_secrets = false;
};

// Those that exist on this host now: the libraries' own settings files, and what is named in them,
// in the variant, in --env, in the launcher's command or in the libraries' inherited variables.
// Logs, dumps and lists of hosts are left out.
std::vector<NamedFile> FindNamedFiles(const ResolvedVariant& resolved);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_NAMED_FILES_H_
