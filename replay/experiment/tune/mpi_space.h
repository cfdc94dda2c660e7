#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_MPI_SPACE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_MPI_SPACE_H_

#include <vector>

#include "replay/experiment/tune/space.h"
#include "replay/experiment/tune/subject.h"

namespace commreplay {

// Open MPI's algorithms for the functions that `subject` calls, before any is judged.
SpaceDesign MpiCandidates(const Subject& subject);

// Adds the switch without which Open MPI ignores an algorithm for a blocking call, unless a factor
// sets it.
void EnableDynamicRules(std::vector<Factor>& factors);

// Rules on a variant's MCA parameters, and on nothing else.
Judge MpiJudge(const Subject& subject);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_MPI_SPACE_H_
