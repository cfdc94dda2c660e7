#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_SLURM_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_SLURM_H_

#include <string>

#include "replay/launch/launch_options.h"

namespace commreplay {

// The srun command, as for --launcher, that spreads `ranks` over the Slurm allocation that
// `environment` describes. Empty outside an allocation, and if this host is the whole of it.
std::string SlurmLauncher(const Variables& environment, int ranks);

// Gives `launch`, which has no launcher, that of this process's allocation, if it is in one.
void UseSlurmAllocation(int ranks, LaunchOptions& launch, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_SLURM_H_
