#ifndef COMMREPLAY_REPLAY_LAUNCH_JOINED_JOINED_JOB_H_
#define COMMREPLAY_REPLAY_LAUNCH_JOINED_JOINED_JOB_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "replay/coordinator/coordinator.h"
#include "replay/launch/launch.h"

namespace commreplay {

// Whether mpirun, srun or the like started this process as a rank.
bool StartedByLauncher();

// For a command that has something to report even if its job hangs or dies.
struct Testimony {
  // What this rank has to tell rank 0.
  std::string statement;
  // What rank 0 then prints on standard output. The statements are by rank, and empty for ranks
  // that were not heard. It is also called ahead of time, and from other threads.
  std::function<std::string(const std::vector<std::string>& statements, const std::string& failure)>
      report;
  // Called on rank 0 once it has printed why the job ends, with the timed passes that all ranks
  // have finished, if any. It runs in a copy of the process, which has no other thread.
  std::function<void(const absl::Status& cause, std::vector<RankTimings> finished)> salvage;
};

// This process's part in a job that the user launched. Destroying it leaves the job in order, so
// all ranks must do that together.
class JoinedJob {
 public:
  // Fails where the launcher does not match the MPI library.
  static absl::StatusOr<std::unique_ptr<JoinedJob>> Join(const RunOptions& run,
                                                         const Variables& variables,
                                                         Testimony testimony = {});
  virtual ~JoinedJob() = default;

  // Runs `work`, which makes no MPI call and may take any time, on a second thread. Returns as
  // Agree does. Outside it, the timeout holds from one call of the job to the next. `activity`
  // completes "rank 3 is ...".
  virtual absl::Status WorkAlone(const std::string& activity,
                                 absl::FunctionRef<absl::Status()> work) = 0;

  // Ends the job if `steps` throws, as it does when memory runs out.
  virtual void Guard(absl::FunctionRef<void()> steps) = 0;

  virtual Coordinator& coordinator() = 0;

  // On rank 0, the statement of each rank's Testimony.
  virtual std::vector<std::string> Statements() const = 0;

  // Gives every rank the error of the lowest rank that has one.
  virtual absl::Status Agree(const absl::Status& own) = 0;

  // Messages of any size to and from rank 0, which takes or makes them one at a time; see
  // ControlPlane. Gather returns the first error of `visit`, on rank 0 only. A failure of MPI ends
  // the job.
  virtual absl::Status Gather(std::string_view bytes,
                              absl::FunctionRef<absl::Status(std::string_view)> visit) = 0;
  virtual std::string Scatter(absl::FunctionRef<std::string(GlobalRank)> message_for) = 0;

  // For the runs that follow. All ranks choose alike.
  virtual void ChooseBackend(BackendChoice backend) = 0;

  // Rank 0 passes a plan for each rank and gets the timings; the others pass and get none. An error
  // that is returned is the same on all ranks. One that leaves ranks stuck is printed, and ends the
  // job with exit status 3.
  virtual absl::StatusOr<std::vector<RankTimings>> Run(const std::vector<RankPlan>& plans) = 0;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_JOINED_JOINED_JOB_H_
