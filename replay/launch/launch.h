#ifndef COMMREPLAY_REPLAY_LAUNCH_LAUNCH_H_
#define COMMREPLAY_REPLAY_LAUNCH_LAUNCH_H_

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/engine/rank_timings.h"
#include "replay/engine/run_options.h"
#include "replay/os/environment.h"
#include "replay/plan/rank_plan.h"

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

// Starts a rank for each plan, and returns the timings by rank. What the ranks print goes to
// standard error. SIGINT, SIGTERM and SIGHUP end the ranks, and are then raised again.
absl::StatusOr<std::vector<RankTimings>> LaunchAndRun(const std::vector<RankPlan>& plans,
                                                      const RunOptions& run,
                                                      const LaunchOptions& launch);

// The whole life of a rank that LaunchAndRun started. Returns the exit status.
int WorkerMain(const std::string& hand_off_folder);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_LAUNCH_H_
