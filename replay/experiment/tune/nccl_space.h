#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_NCCL_SPACE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_NCCL_SPACE_H_

#include "replay/experiment/tune/space.h"
#include "replay/experiment/tune/subject.h"

namespace commreplay {

// The settings of NCCL that may matter to `subject`, before any is judged.
SpaceDesign NcclCandidates(const Subject& subject);

// Rules on a variant's registration and NCCL's variables, and on nothing else.
Judge NcclJudge(const Subject& subject);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_NCCL_SPACE_H_
