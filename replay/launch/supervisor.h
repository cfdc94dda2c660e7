#ifndef COMMREPLAY_REPLAY_LAUNCH_SUPERVISOR_H_
#define COMMREPLAY_REPLAY_LAUNCH_SUPERVISOR_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "replay/launch/launch_folder.h"
#include "replay/launch/launch_options.h"
#include "replay/os/child_process.h"
#include "replay/os/signals.h"
#include "replay/plan/rank_plans.h"

namespace commreplay {

// What is left when the workers have ended.
struct WorkersEnd {
  RankReports reports;
  // Its description starts with the program's name.
  ChildEnd launcher;
  // It was ended because nothing showed a sign of life.
  bool hung = false;
  // The signal, the time limit or the lost node for which it was ended, if any.
  absl::Status cut_short;
  // Whether the workers had to find the launch folder on their own hosts.
  bool needed_folder = true;
};

// Runs workers and outlives them. SIGINT, SIGTERM and SIGHUP end the workers, and are raised again
// when it is destroyed, after it has removed its folder.
class Supervisor {
 public:
  // `launch` outlives it.
  explicit Supervisor(const LaunchOptions& launch) : launch_(launch) {}
  ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  // Makes the launch folder, and puts these in it.
  absl::Status Prepare(const WorkerTask& task, const RankPlans& plans = {});
  const LaunchFolder& folder() const { return folder_; }

  // Runs the worker command under `launcher`, which may have no words. The workers' watchdogs end a
  // stuck job; `patience` covers a launcher that hangs, and workers that are all frozen or have no
  // heartbeat. An error means that nothing could be started.
  absl::StatusOr<WorkersEnd> Run(ProcessCommand launcher, Nanos patience,
                                 std::optional<Nanos> time_limit = std::nullopt);

 private:
  // Gives `launcher` its arguments.
  absl::Status AddWorkerCommand(ProcessCommand& launcher) const;

  const LaunchOptions& launch_;
  const DeferredInterruptions interruptions_;
  LaunchFolder folder_;
  std::string encoded_task_;
};

// The one error that best explains the reports of `world_size` ranks. OK if all finished. Unless
// `network_works`, which a finished iteration shows, the error may end in advice on the network.
absl::Status LaunchOutcome(const WorkersEnd& end, int32_t world_size, bool network_works);

// The error for workers of which none left a report. It quotes the launcher.
absl::Status NoRankReported(const WorkersEnd& end);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_SUPERVISOR_H_
