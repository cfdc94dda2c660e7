#ifndef COMMREPLAY_REPLAY_LAUNCH_RANK_PROCESS_H_
#define COMMREPLAY_REPLAY_LAUNCH_RANK_PROCESS_H_

#include <functional>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "replay/coordinator/control_plane.h"
#include "replay/coordinator/mpi_abort.h"
#include "replay/engine/watchdog.h"
#include "replay/launch/launch.h"
#include "replay/launch/launcher_environment.h"
#include "replay/launch/network/host_network.h"

namespace commreplay {

// What a process needs in order to be a rank, however it was launched: MPI, under a watchdog.
class RankProcess {
 public:
  // Apply `variables` first, since that may restart the program. `listener` outlives this.
  RankProcess(const RunOptions& run, const Variables& variables, Watchdog::Listener& listener);
  // Leaves MPI, which all ranks must do together.
  ~RankProcess();

  // `introduce` runs between MPI_Init and the first message.
  absl::Status Start(const std::function<void()>& introduce);

  // The launcher's word for it until MPI has started. Any thread may ask.
  static GlobalRank OwnRank();

  // Once MPI has started.
  static HostNetwork OwnNetwork();

  ControlPlane& world() { return *world_; }
  Watchdog& watchdog() { return watchdog_; }

  void ChooseBackend(BackendChoice backend);

  // All ranks make these calls together. An error that is returned is the same on all of them.

  // On rank 0, `keep` gets each rank's instalment after each timed pass; see FinishedPasses.
  absl::Status Run(const absl::StatusOr<RankPlan>& plan,
                   absl::FunctionRef<absl::Status(std::string_view instalment)> keep);

  // See JoinedJob.
  absl::Status WorkAlone(const std::string& activity, absl::FunctionRef<absl::Status()> work);
  absl::Status Gather(std::string_view bytes,
                      absl::FunctionRef<absl::Status(std::string_view)> visit);

  // Starts the deadline for one exchange between the ranks.
  void BeginExchange();
  // Ends the job if this rank alone has an error, which the others may be unable to hear of.
  void AbandonUnlessOk(const absl::Status& own);

 private:
  RunOptions run_;
  std::vector<std::string> variable_names_;
  Watchdog watchdog_;
  std::optional<MpiAbortCatcher> abort_catcher_;
  std::unique_ptr<ControlPlane> world_;
};

RunOptions WithBackend(RunOptions run, BackendChoice backend);

// The error for a job of `launched` ranks that has plans for `planned`.
absl::Status CheckRankCount(int launched, int planned);

// Whether an error came from MPI, rather than from NCCL or from this program.
bool IsMpiFailure(std::string_view message);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_RANK_PROCESS_H_
