#ifndef COMMREPLAY_REPLAY_COORDINATOR_MCA_PARAMETERS_H_
#define COMMREPLAY_REPLAY_COORDINATOR_MCA_PARAMETERS_H_

#include "replay/coordinator/mca_parameter.h"

namespace commreplay {

// Needs MPI_Init. Empty if the library is not Open MPI.
McaParameters ReadMcaParameters();

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_COORDINATOR_MCA_PARAMETERS_H_
