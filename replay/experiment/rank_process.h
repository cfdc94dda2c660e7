#ifndef COMMREPLAY_REPLAY_EXPERIMENT_RANK_PROCESS_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_RANK_PROCESS_H_

#include <functional>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "replay/backends/mpi/mpi_world.h"
#include "replay/engine/watchdog.h"
#include "replay/experiment/host_network.h"
#include "replay/experiment/launch.h"
#include "replay/experiment/launcher_environment.h"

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

  MpiWorld& world() { return *world_; }
  Watchdog& watchdog() { return watchdog_; }

  void ChooseBackend(BackendChoice backend);

  // An error that is returned is the same on all ranks.
  absl::StatusOr<RankTimings> Run(const absl::StatusOr<RankPlan>& plan);

 private:
  RunOptions run_;
  std::vector<std::string> variable_names_;
  Watchdog watchdog_;
  std::unique_ptr<MpiWorld> world_;
};

RunOptions WithBackend(RunOptions run, BackendChoice backend);

// The error for a job of `launched` ranks that has plans for `planned`.
absl::Status CheckRankCount(int launched, int planned);

// "no progress for 5 s (--timeout)".
std::string DescribeTimeout(Nanos timeout);

// Whether an error came from MPI, rather than from NCCL or from this program.
bool IsMpiFailure(std::string_view message);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_RANK_PROCESS_H_
