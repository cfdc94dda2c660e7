#ifndef COMMREPLAY_REPLAY_LAUNCH_RANK_PROCESS_H_
#define COMMREPLAY_REPLAY_LAUNCH_RANK_PROCESS_H_

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "replay/coordinator/control_plane.h"
#include "replay/engine/watchdog.h"
#include "replay/launch/launch_folder.h"
#include "replay/launch/launcher.h"
#include "replay/plan/rank_plans.h"

namespace commreplay {

class RankProcess;

struct RankSetup {
  // The timeout counts.
  RunOptions run;
  // Set before any library starts, which may restart the program.
  Variables variables;
  // Where a Supervisor waits for this rank's report. Absent under the user's own launcher, where
  // each rank prints its own fault, and only the fields below count.
  std::optional<LaunchFolder> folder;
  // See RankInfo.
  std::string payload;
  // Called on rank 0 in place of printing the fault that ends it. It runs on any thread, beside
  // whatever the rank was doing, and the launcher allows it about a second.
  std::function<void(const absl::Status& fault, const RankProcess& rank)> on_fault;
};

// The whole life of a rank, whoever launched it: it starts MPI under a watchdog, calls `work`, and
// leaves MPI. Meanwhile nothing that a library prints reaches the user's standard output.
//
// `work` returns only errors that leave no other rank waiting. They go into the report if there is
// a supervisor, and are otherwise returned. Any other fault ends the process through the watchdog:
// an error of one rank, an exception, a timeout or a signal.
absl::Status RankMain(const RankSetup& setup, absl::FunctionRef<absl::Status(RankProcess&)> work);

// A rank's part in its job.
class RankProcess {
 public:
  ~RankProcess();

  ControlPlane& world() { return *world_; }
  Watchdog& watchdog() { return watchdog_; }

  // Any thread may call these four.
  bool leads() const { return rank_.load() == GlobalRank(0); }
  bool has_finished_an_iteration() const { return has_iteration_; }
  // On rank 0 under the user's launcher: by rank, and empty where none has arrived.
  std::vector<RankInfo> infos() const;
  // To the standard output that the process was started with.
  void Print(std::string_view text) const;

  // All ranks make the rest of the calls together. The timeout holds from one to the next.

  // Gives every rank the error of the lowest rank that has one.
  absl::Status Agree(const absl::Status& own);
  // Runs `work`, which makes no MPI call and may take any time, on a second thread. Returns as
  // Agree does. `activity` completes "rank 3 is ...".
  absl::Status WorkAlone(const std::string& activity, absl::FunctionRef<absl::Status()> work);
  // As ControlPlane's. Gather returns the first error of `visit`, on rank 0 only.
  absl::Status Gather(std::string_view bytes,
                      absl::FunctionRef<absl::Status(std::string_view)> visit);
  std::string Scatter(absl::FunctionRef<std::string(GlobalRank)> message_for);
  // Rank 0 passes a plan for each rank, and the others none.
  absl::StatusOr<RankPlan> ScatterPlans(const RankPlans& plans);

  // An error that is returned is the same on all ranks. On rank 0, `keep` gets each rank's times
  // after each timed iteration; see IterationKeeper.
  absl::Status Replay(const absl::StatusOr<RankPlan>& plan, const RunOptions& run,
                      absl::FunctionRef<absl::Status(std::string_view times)> keep);

 private:
  friend absl::Status RankMain(const RankSetup&, absl::FunctionRef<absl::Status(RankProcess&)>);

  explicit RankProcess(const RankSetup& setup);
  absl::Status Start();
  // Between MPI_Init and the first message.
  void ShareInfo();
  void SetInfos(const std::vector<std::string>& encoded);
  void BeginExchange();
  // Ends the job if this rank alone has an error, which the others may be unable to hear of.
  void AbandonUnlessOk(const absl::Status& own);
  absl::Status WriteReport(const std::optional<absl::Status>& outcome,
                           const std::string& position = "");
  void ReportFault(const Watchdog::Fault& fault);

  const RankSetup& setup_;
  const LaunchedRank launched_;
  // The launcher's word for it until MPI has started.
  std::atomic<GlobalRank> rank_;
  std::atomic<bool> has_iteration_{false};
  const int output_;

  // Guards the three below, which the watchdog's thread uses too.
  mutable std::mutex mutex_;
  RankInfo info_;
  std::vector<RankInfo> infos_;
  bool has_outcome_ = false;

  std::unique_ptr<ControlPlane> world_;
  Watchdog watchdog_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_RANK_PROCESS_H_
