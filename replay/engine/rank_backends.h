#ifndef COMMREPLAY_REPLAY_ENGINE_RANK_BACKENDS_H_
#define COMMREPLAY_REPLAY_ENGINE_RANK_BACKENDS_H_

#include <memory>
#include <span>
#include <string>

#include "replay/backends/backend.h"
#include "replay/backends/registry/registry.h"
#include "replay/coordinator/control_plane.h"
#include "replay/engine/executor.h"
#include "replay/engine/run_options.h"
#include "replay/engine/watchdog.h"

namespace commreplay {

// The back ends of one rank: chosen together with the other ranks, checked and prepared.
class RankBackends {
 public:
  // The arguments outlive it. `requested_variables` names variables to record beside the usual
  // ones.
  RankBackends(const RankPlan& plan, const RunOptions& options,
               std::span<const std::string> requested_variables, ControlPlane& world,
               Watchdog& watchdog, CallBoard& board);

  // All ranks call it together, and get the same error.
  absl::Status Prepare();

  // The rest is for after Prepare.

  Executor::Backends ForExecutor() const;
  // How long the plans may keep this rank from seeing any progress.
  Nanos longest_delay() const { return longest_delay_; }
  // The back ends add to them up to the last iteration.
  const Notes& notes() const { return notes_; }
  RankEnvironment Environment() const;

  // A failed run may leave no notes, so its error carries those that may explain it.
  absl::Status WithSettingWarnings(const absl::Status& status) const;

 private:
  absl::Status Agree(const absl::Status& own);
  absl::Status LearnAboutJob();
  absl::Status Open(const BackendType& type);
  absl::StatusOr<BackendUse> LearnUse(const BackendType& type);
  absl::Status VetOwnSettings();
  void VetSettingsAfterStart();
  absl::Status CheckSettings();
  Backend* BackendOf(Fabric fabric) const;

  struct OpenBackend {
    const BackendType* type;
    std::unique_ptr<Backend> backend;
  };

  const RankPlan& plan_;
  const RunOptions& options_;
  // As they were at the start: a library may copy its files' values into the environment.
  const RequestedVariables variables_;
  ControlPlane& world_;
  Watchdog& watchdog_;
  CallBoard& board_;
  Notes notes_;
  JobNeeds job_;
  BackendAssignment assignment_;
  VettedSettings vetted_;
  // To vet the devices' settings again, and keep the part that another back end gave.
  BackendUse device_use_;
  VettedSettings vetted_of_hosts_;
  Nanos longest_delay_{0};
  // The one for the devices first.
  std::vector<OpenBackend> open_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_RANK_BACKENDS_H_
