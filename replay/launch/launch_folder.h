#ifndef COMMREPLAY_REPLAY_LAUNCH_LAUNCH_FOLDER_H_
#define COMMREPLAY_REPLAY_LAUNCH_LAUNCH_FOLDER_H_

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/engine/run_options.h"
#include "replay/launch/network/host_network.h"
#include "replay/os/environment.h"
#include "replay/plan/rank_plan.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// The arguments of LoadWorkloadTogether.
struct TracesToRead {
  std::vector<std::string> paths;
  int threads = 1;
  bool salvage = false;
  std::optional<int32_t> cycle;
};

// What all workers of a launch have in common.
struct WorkerTask {
  // 0 for workers that replay nothing.
  int32_t world_size = 0;
  RunOptions run;
  Variables variables;
  // See LaunchFolder::Log.
  std::string iteration_log;
  // For workers that read a job, and replay nothing.
  std::optional<TracesToRead> traces;
  // The text of the rule file that the variables name, where hosts may lack it.
  std::string tuner_rules;
};

// What a rank tells of itself before its first message, in case MPI then fails.
struct RankInfo {
  HostNetwork network;
  // An encoded value of the command's own, such as doctor's survey.
  std::string payload;
};

struct RankReport {
  GlobalRank rank;
  RankInfo info;
  // Absent while the rank runs, and so if it was killed.
  std::optional<absl::Status> outcome;
  // See Watchdog::Fault.
  std::string position;
  // Since the system clock's epoch.
  Nanos written_at{0};
  // The outcome is about the launcher, under which no launch can work.
  bool blames_launcher = false;
};

using RankReports = std::map<GlobalRank, RankReport>;

// The folder through which a Supervisor and its workers talk. Under torchrun only rank 0 need see
// it, and the task and the reports go as through_mpirun.h says.
struct LaunchFolder {
  std::filesystem::path path;
  // Where a worker forwards its reports as well.
  std::optional<int> report_stream;

  // As the worker that was given `path` uses it.
  static LaunchFolder OfWorker(const std::string& path);

  absl::Status WriteTask(std::string_view encoded) const;
  // Every worker starts with this, and so it changes what ReadArrival returns.
  absl::StatusOr<WorkerTask> ReadTask() const;
  // Empty until a worker has started.
  std::string ReadArrival() const;
  // Returns the words that run the command after them with these defaults.
  absl::StatusOr<std::vector<std::string>> WriteEnvironment(const Variables& defaults) const;
  absl::Status WritePlan(GlobalRank rank, const RankPlan& plan) const;
  // Still encoded.
  absl::StatusOr<std::string> ReadPlan(GlobalRank rank) const;
  absl::Status WriteWorkload(const Workload& workload) const;
  absl::StatusOr<Workload> ReadWorkload() const;

  // Dates it, and replaces the rank's earlier report.
  absl::Status WriteReport(RankReport report) const;
  // Once the workers have ended. It takes the forwarded ones out of the launcher's `errors`.
  RankReports ReadReports(std::string& errors) const;
  // Whether some worker has reported an error.
  bool ShowsFailure() const;

  // Changes what ReadHeartbeat returns.
  void WriteHeartbeat() const;
  std::string ReadHeartbeat() const;

  // The task's IterationLog, or else one in this folder.
  std::filesystem::path Log(const WorkerTask& task) const;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_LAUNCH_FOLDER_H_
