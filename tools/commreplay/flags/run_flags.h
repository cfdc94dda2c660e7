#ifndef COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_RUN_FLAGS_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_RUN_FLAGS_H_

#include <string>

#include "replay/launch/launch_options.h"
#include "tools/commreplay/command.h"

namespace commreplay {

// For --backend. RCCL also chooses AMD's runtime.
ValueParser BackendValue(RunOptions& options);
ValueParser LauncherValue(LaunchOptions& launch);
// "nccl, rccl or mpi".
std::string BackendNames();

// Refuses more ranks than commreplay starts without a launcher or a Slurm allocation. `remedy` ends
// the message.
absl::Status CheckFitsOnOneHost(int32_t ranks, std::string_view remedy);

// The arguments that say how ranks are started and what they run on.
class RunFlags {
 public:
  void Declare(Flags& flags);

  absl::StatusOr<RunOptions> run_options() const;
  const Variables& variables() const { return launch_.variables; }
  bool has_launcher() const { return !launch_.launcher.empty(); }
  bool has_iterations() const { return iterations_.has_value(); }
  bool has_gaps() const { return gap_work_.has_value(); }
  // The ranks run this very program.
  absl::StatusOr<LaunchOptions> launch_options(const std::filesystem::path& scratch) const;

 private:
  std::optional<int32_t> iterations_;
  std::optional<GapWork> gap_work_;
  bool no_cuda_graph_ = false;
  RunOptions run_;
  LaunchOptions launch_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_RUN_FLAGS_H_
