#ifndef COMMREPLAY_REPLAY_LAUNCH_LAUNCH_OPTIONS_H_
#define COMMREPLAY_REPLAY_LAUNCH_LAUNCH_OPTIONS_H_

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "replay/engine/run_options.h"
#include "replay/os/environment.h"

namespace commreplay {

struct LaunchOptions {
  // A command that starts the ranks, in place of mpirun on this host. It is split into words, and
  // {n} stands for the number of ranks.
  std::string launcher;
  // Every rank sets them before it starts a library. They override inherited ones.
  Variables variables;
  // An existing folder that every rank can reach. Nothing is left in it.
  std::filesystem::path scratch_directory;
  // A program and arguments that call WorkerMain with the one further argument that they get.
  std::vector<std::string> worker_command;
};

// What commreplay's own launches need, beyond LaunchOptions.
struct LaunchSetup {
  // In place of MatchingMpirun.
  std::string mpirun;
  // For the launcher itself. They override inherited ones.
  Variables launcher_variables;
  // What the ranks and the launcher print is added to this file, in place of standard error.
  std::filesystem::path log;
  // For the whole launch, whether or not it makes progress.
  std::optional<Nanos> time_limit;
  // An IterationLog that has been created. The times are then left in it, and not returned. Without
  // one, a failed launch leaves no iterations.
  std::filesystem::path iteration_log;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_LAUNCH_OPTIONS_H_
