#ifndef COMMREPLAY_REPLAY_EXPERIMENT_LAUNCH_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_LAUNCH_H_

// One launch: LaunchAndRun and WorkerMain.
#include "replay/launch/launch.h"

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_LAUNCH_H_
