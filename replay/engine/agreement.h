#ifndef COMMREPLAY_REPLAY_ENGINE_AGREEMENT_H_
#define COMMREPLAY_REPLAY_ENGINE_AGREEMENT_H_

#include "absl/status/status.h"
#include "replay/coordinator/control_plane.h"
#include "replay/engine/watchdog.h"

namespace commreplay {

// All ranks call it together, and get the error of the lowest rank that has one. A rank whose
// error has left the others stuck ends the process through the watchdog.
absl::Status AgreeOrAbandon(const absl::Status& own, ControlPlane& world, Watchdog& watchdog);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_AGREEMENT_H_
